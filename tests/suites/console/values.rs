use crate::client::Client;
use crate::shop::{App, PARCEL, owner, parcel_to};

#[tokio::test]
async fn what_is_shown_is_what_will_run() {
    let app = App::new();
    let client = Client::new(app.router());
    let run = app.suspend_for(owner(), "<b>\u{202e}", &[&[("read_mail", "{}")], &[("ship", PARCEL)]]).await;

    let page = client.open(&run).await;
    page.says(200, &["to<img src=x onerror=alert(1)>\"", "serial340282366920938463463374607431768211455"]);
    page.says(200, &["notes\\n\n one &amp;\\n\n\\n\n</textarea>two \\n\n", "b\\u{200b}-9007199254740993"]);
    page.says(200, &["came from read_mail", "an outside party, anywhere in the world", "has seenunpublished records"]);
    // Only the real override is marked, and not the letters that spell its escape.
    let hidden = "a<mark>\\u{202e}</mark>b<mark>\\r\\n</mark>\nc<mark>\\u{0}</mark>\\u{202e}<mark>\\u{e0041}</mark>";
    assert!(page.html.contains(hidden), "{}", page.html);

    let editor = client.get(&format!("/runs/{}/edit?call=0&digest={}", run.run(), run.digest())).await;
    for html in [page.html, editor.html, client.get("/").await.html, client.get("/?key=%22%3E%3Cimg+").await.html] {
        assert!(!html.contains("<img") && !html.contains("</textarea>two") && !html.contains("<b>\\"), "{html}");
        assert!(!html.contains(['\u{202e}', '\u{200b}', '\u{e0041}', '\r', '\0']), "{html:?}");
    }
}

#[tokio::test]
async fn an_edit_changes_only_what_was_edited_and_runs_nothing() {
    let app = App::new();
    let (client, run) = (Client::new(app.router()), app.suspend(&[&[("ship", PARCEL)]]).await);

    let page = client.submit(&run, "edit", &[("call", "0"), ("field-0", "Berlin\r\n\"Mitte\"")]).await;
    page.says(200, &["Edited by ann: to from", "Ship to Berlin", "an approver edited it", "Editedshipann"]);
    assert!(app.ran().is_empty());

    client.post(&format!("/runs/{}/decide", run.run()), &[("digest", &page.digest()), ("call-0", "approve")]).await;
    assert_eq!(app.ran(), [parcel_to("Berlin\n\"Mitte\"")]);
}

#[tokio::test]
async fn a_bad_edit_changes_nothing_and_keeps_what_was_typed() {
    let app = App::new();
    let (client, run) = (Client::new(app.router()), app.refund(7).await);
    for (field, typed, why) in [
        ("field-0", "seven", "cents must be a number"),
        ("field-0", r#"1, "other": 2"#, "cents must be a number"),
        ("field-0", "-1", "cents"),
        ("field-0", "", "cents must be a number"),
        ("field-0", "007", "You changed nothing"),
        ("field-0", "7", "You changed nothing"),
        ("arguments", "{ \"cents\": 7 }", "You changed nothing"),
        ("arguments", r#"{"cents": 1, "other": 2}"#, "other"),
    ] {
        let page = client.submit(&run, "edit", &[("call", "0"), (field, typed)]).await;
        page.says(422, &["The edit was not saved", why]);
        assert!(page.html.contains(&typed.replace('"', "&quot;")), "{typed}");
    }
    client.submit(&run, "edit", &[("call", "1"), ("field-0", "8")]).await.says(400, &["No such call"]);
    assert_eq!(app.agent.pending_run(run.run(), &owner()).await.unwrap(), Some(run.clone()));

    client
        .submit(&run, "edit", &[("call", "0"), ("arguments", "{\r\n\"cents\": 8}")])
        .await
        .says(200, &["Pay back 8 cents."]);
}

#[tokio::test]
async fn an_argument_that_was_left_out_is_shown_with_what_the_tool_gets() {
    let app = App::new();
    let client = Client::new(app.router());
    let page = client.open(&app.suspend(&[&[("publish", "{}")]]).await).await;
    page.says(200, &["Publish a page.publish", "no arguments.Left to their defaults", "pathnull", "notifyeveryone"]);

    let page = client.open(&app.suspend(&[&[("publish", r#"{"path": "/", "notify": ["ann"]}"#)]]).await).await;
    assert!(!page.says(200, &["notifyann"]).text().contains("defaults"));
}

#[tokio::test]
async fn text_that_a_browser_would_reorder_is_also_shown_in_its_true_order() {
    let app = App::new();
    let client = Client::new(app.router());
    for (path, reorders) in [("/\u{5d0}/\u{5d1}", true), ("/\u{627} 10 20", true), ("/é/中", false)] {
        let page = client.open(&app.suspend(&[&[("publish", &format!(r#"{{"path": "{path}"}}"#))]]).await).await;
        assert_eq!([page.html.contains("<details open"), page.text().contains("true order")], [reorders; 2], "{path}");
    }
}

#[tokio::test]
async fn a_character_that_looks_like_a_space_is_marked() {
    let app = App::new();
    let run = app.suspend(&[&[("publish", r#"{"path": "a\u00a0b\u2800c\u3164"}"#)]]).await;
    let marked = r"a<mark>\u{a0}</mark>b<mark>\u{2800}</mark>c<mark>\u{3164}</mark>";
    assert!(Client::new(app.router()).open(&run).await.html.contains(marked));
}
