//! Images and PDFs reach each format in its own shape, or nothing is sent.

use serde_json::json;
use tool_core::Adapter::{Anthropic, Gemini, Ollama, OpenAiChat, OpenAiResponses};
use tool_core::TrustZone::{ExternalGlobal, Local};
use tool_core::flow::Label;
use tool_core::history::{Attachment, AttachmentError};
use tool_core::wire::{Request, RequestError};
use tool_core::{Conversation, DataClass, Failure, HttpModel, ModelErrorKind};
use tool_core_tests::mock_provider::{ADAPTERS, Answer, MockProvider};

use crate::by_hand::{access, body};
use crate::running::{agent, model_error};
use crate::tools::{caller, configuration, gate};

pub const GIF: &[u8] = b"GIF89a";
pub const PDF: &[u8] = b"%PDF-1";

pub fn asking_about(bytes: &[u8], label: impl Into<Label>) -> Conversation {
    let mut conversation = Conversation::new();
    conversation.push_user_with("Look.", [Attachment::new("scan", label, bytes).unwrap()]);
    conversation
}

fn public(bytes: &[u8]) -> Conversation {
    asking_about(bytes, DataClass::PublicContent)
}

#[test]
fn a_file_is_known_by_its_content() {
    let new = |bytes: &[u8]| Attachment::new("a.png", DataClass::PublicContent, bytes);
    let cases: [(&[u8], _); 5] = [
        (b"\x89PNG\r\n\x1a\n", "image/png"),
        (b"\xff\xd8\xff\xe0", "image/jpeg"),
        (GIF, "image/gif"),
        (b"RIFF1234WEBP", "image/webp"),
        (b"\xef\xbb\xbf%PDF-1.7", "application/pdf"),
    ];
    for (bytes, media_type) in cases {
        assert_eq!(new(bytes).unwrap().media_type(), media_type);
    }
    assert!(matches!(new(b""), Err(AttachmentError::UnknownType { .. })));
    assert!(matches!(new(&vec![0; Attachment::MAX_BYTES + 1]), Err(AttachmentError::TooLarge { .. })));
}

#[tokio::test]
async fn each_format_gets_its_own_shape_and_never_the_name() {
    let (gif, pdf) = ("data:image/gif;base64,R0lGODlh", "data:application/pdf;base64,JVBERi0x");
    let source = |media_type, data| json!({"type": "base64", "media_type": media_type, "data": data});
    let file = json!({"filename": "attachment.pdf", "file_data": pdf});
    let cases = [
        (OpenAiChat, GIF, json!({"type": "image_url", "image_url": {"url": gif}})),
        (OpenAiChat, PDF, json!({"type": "file", "file": file})),
        (OpenAiResponses, GIF, json!({"type": "input_image", "image_url": gif, "detail": "auto"})),
        (OpenAiResponses, PDF, json!({"type": "input_file", "filename": "attachment.pdf", "file_data": pdf})),
        (Anthropic, GIF, json!({"type": "image", "source": source("image/gif", "R0lGODlh")})),
        (Anthropic, PDF, json!({"type": "document", "source": source("application/pdf", "JVBERi0x")})),
        (Gemini, PDF, json!({"inlineData": {"mimeType": "application/pdf", "data": "JVBERi0x"}})),
        (Ollama, GIF, json!("R0lGODlh")),
    ];
    for (adapter, bytes, expected) in cases {
        let loaded = serde_json::from_value(json!(public(bytes))).unwrap();
        let body = body(&access(adapter), &loaded).await;
        let places = ["/messages/0/content/0", "/input/0/content/0", "/contents/0/parts/0", "/messages/0/images/0"];
        assert_eq!(places.iter().find_map(|place| body.pointer(place)), Some(&expected));
        assert!(body.to_string().contains("Look.") && !body.to_string().contains("scan"), "{body}");
    }
}

#[tokio::test]
async fn an_attachment_brings_its_label() {
    assert!(public(GIF).class().label().is_tainted());
    assert!(!asking_about(GIF, Label::own(DataClass::PublicContent)).class().label().is_tainted());

    let server = MockProvider::start(Anthropic, [Answer::text("A key.")]).await;
    let agent = agent(gate(server.provider(ExternalGlobal), configuration()), HttpModel::new());
    let error = agent.run(caller(), asking_about(GIF, DataClass::SecretAdjacent)).await.unwrap_err();
    assert!(matches!(error.failure(), Failure::SendRefused(_)) && error.to_string().contains("`scan`"), "{error}");
    assert!(server.requests().is_empty());
}

#[tokio::test]
async fn what_a_provider_cannot_take_is_refused_before_anything_is_sent() {
    let large = [GIF, &vec![0; 8 << 20]].concat();
    let cases = [
        (Ollama, configuration(), PDF, "Ollama takes no PDFs"),
        (OpenAiChat, configuration().with_images(false), GIF, "its model takes only text"),
        (Anthropic, configuration(), &large, "images of up to 10 MiB"),
    ];
    for (adapter, configuration, bytes, reason) in cases {
        let (server, conversation) = (MockProvider::start(adapter, [Answer::text("Hi")]).await, public(bytes));
        let gate = gate(server.provider(Local), configuration);
        let offer = gate.access(caller()).unwrap().offer(conversation.class()).await.unwrap();
        assert!(matches!(Request::new(&offer, &conversation), Err(RequestError::Attachment(_))));

        let ended = agent(gate, HttpModel::new()).run(caller(), conversation).await;
        let error = model_error(&ended);
        assert!(error.kind() == ModelErrorKind::Unsendable && error.to_string().contains(reason), "{error}");
        assert!(server.requests().is_empty());
    }
}

#[tokio::test]
async fn a_model_that_takes_only_text_gets_a_note_for_a_tools_image() {
    for adapter in ADAPTERS {
        let server = MockProvider::start(adapter, [Answer::call("screenshot", "{}"), Answer::text("Done.")]).await;
        let gate = gate(server.provider(Local), configuration().with_images(false));
        let _ = agent(gate, HttpModel::new()).run(caller(), "Hi").await.unwrap();
        assert!(server.saw("Images left out") && !server.saw("cG5n"), "{adapter}");
    }
}

#[tokio::test]
async fn a_request_past_the_providers_size_is_not_sent() {
    let server = MockProvider::start(Gemini, [Answer::text("Hi")]).await;
    let run = |provider| agent(gate(provider, configuration()), HttpModel::new()).run(caller(), "Hi");
    let _ = run(server.provider(Local)).await.unwrap();
    let bytes = server.requests()[0].body.len();
    let _ = run(server.provider(Local).with_max_request_bytes(bytes)).await.unwrap();
    let ended = run(server.provider(Local).with_max_request_bytes(bytes - 1)).await;
    assert!(model_error(&ended).to_string().contains(&format!("the request has {bytes} bytes")));
    assert_eq!(server.requests().len(), 2);
}
