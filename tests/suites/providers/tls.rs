//! Certificates are checked. Only here do the roots come from a file that a test can name.
#![cfg(target_os = "linux")]

use std::sync::Arc;

use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig};
use tool_core::{Adapter, HttpModel, Provider, TrustZone};
use tool_core_tests::mock_provider::{Answer, MockProvider};

use crate::running::{case, rerun, run};

/// Puts TLS with a certificate for `name` in front of `server`. Returns its URL and the certificate.
async fn behind_tls(server: &MockProvider, name: &str) -> (String, String) {
    behind_tls_for(server, name, None).await
}

/// With `client`, it lets in only the holder of that certificate, and speaks only HTTP/2.
async fn behind_tls_for(server: &MockProvider, name: &str, client: Option<&rcgen::Certificate>) -> (String, String) {
    let issued = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
    #[allow(deprecated, reason = "the client under test uses ring too")]
    let crypto = Arc::new(ring::default_provider());
    let builder = ServerConfig::builder_with_provider(crypto.clone()).with_safe_default_protocol_versions().unwrap();
    let builder = match client {
        None => builder.with_no_client_auth(),
        Some(client) => {
            let mut roots = RootCertStore::empty();
            roots.add(client.der().clone()).unwrap();
            builder.with_client_cert_verifier(
                WebPkiClientVerifier::builder_with_provider(roots.into(), crypto).build().unwrap(),
            )
        }
    };
    let mut config = builder.with_single_cert(vec![issued.cert.der().clone()], key.into()).unwrap();
    config.alpn_protocols.extend(client.map(|_| b"h2".to_vec()));
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let behind = server.url().replace("http://", "");
    tokio::spawn(async move {
        if let Ok(mut outer) = acceptor.accept(listener.accept().await.unwrap().0).await {
            let _ = tokio::io::copy_bidirectional(&mut outer, &mut TcpStream::connect(behind).await.unwrap()).await;
        }
    });
    (url, issued.cert.pem())
}

#[tokio::test]
async fn only_a_trusted_certificate_for_the_host_gets_the_request() {
    if let Some(case) = case() {
        let (url, expected) = case.split_once(' ').unwrap();
        let ended =
            run(Provider::new(Adapter::Ollama, url).with_trust_zone(TrustZone::Local), HttpModel::new(), false).await;
        let said = ended.map_or_else(|error| error.to_string(), |outcome| outcome.answer().unwrap().to_owned());
        return assert!(said.contains(expected), "{said}");
    }
    let cases = [
        ("127.0.0.1", true, "Hello"),
        ("127.0.0.1", false, "invalid peer certificate"),
        ("other.test", true, "not valid for name"),
    ];
    for (name, trusted, expected) in cases {
        let server = MockProvider::start(Adapter::Ollama, [Answer::text("Hello")]).await;
        let (url, certificate) = behind_tls(&server, name).await;
        let stranger = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap().cert.pem();
        let roots = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&roots, if trusted { certificate } else { stranger }).unwrap();
        let variables = [("SSL_CERT_FILE", roots.path().to_str().unwrap())];
        rerun(
            "tls::only_a_trusted_certificate_for_the_host_gets_the_request",
            &format!("{url} {expected}"),
            &variables,
        )
        .await;
        assert_eq!(server.requests().len(), usize::from(expected == "Hello"));
    }
}

#[tokio::test]
async fn a_private_root_and_a_client_certificate_work_over_http_2() {
    let client = rcgen::generate_simple_self_signed(["client.test".to_owned()]).unwrap();
    for shows_certificate in [true, false] {
        let server = MockProvider::start(Adapter::OpenAiChat, [Answer::text("Hello there")]).await;
        let (url, root) = behind_tls_for(&server, "127.0.0.1", Some(&client.cert)).await;
        let mut model = HttpModel::new().with_root_certificates(root);
        if shows_certificate {
            model = model.with_client_certificate(client.cert.pem() + &client.signing_key.serialize_pem());
        }
        let ended = run(Provider::new(Adapter::OpenAiChat, &url).with_trust_zone(TrustZone::Local), model, true).await;
        assert_eq!(ended.is_ok(), shows_certificate, "{ended:?}");
        // Only HTTP/2 names the scheme in a request to the server itself.
        let uris = Vec::from_iter(server.requests().into_iter().map(|request| request.uri));
        assert_eq!(uris, Vec::from_iter(shows_certificate.then(|| format!("{url}/chat/completions"))));
    }
}

#[tokio::test]
async fn certificates_that_are_not_pem_are_named() {
    let server = MockProvider::start(Adapter::Ollama, [Answer::text("Hello")]).await;
    let cases = [
        (HttpModel::new().with_root_certificates("ca.pem"), "no certificate in PEM form"),
        (HttpModel::new().with_client_certificate(""), "no private key in PEM form"),
    ];
    for (model, text) in cases {
        let error = run(server.provider(TrustZone::Local), model, false).await.unwrap_err();
        assert!(error.to_string().contains(text), "{error}");
    }
}

#[tokio::test]
async fn client_settings_apply_but_cannot_turn_on_redirects() {
    let elsewhere = MockProvider::start(Adapter::Ollama, [Answer::text("Hello")]).await;
    let server =
        MockProvider::start(Adapter::Ollama, [Answer::status(307).with_header("location", elsewhere.url())]).await;
    let model =
        HttpModel::new().with_client_settings(|client| client.user_agent("shop/1").redirect(Default::default()));
    run(server.provider(TrustZone::Local), model, false).await.unwrap_err();
    assert_eq!(server.requests()[0].headers["user-agent"], "shop/1");
    assert!(elsewhere.requests().is_empty());
}
