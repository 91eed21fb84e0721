use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::site::{Site, read_until};

pub async fn request(address: &str, line: &str, host: &str, body: &str) -> String {
    let mut connection = TcpStream::connect(address).await.unwrap();
    let request =
        format!("{line} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    connection.write_all(request.as_bytes()).await.unwrap();
    let mut response = String::new();
    connection.read_to_string(&mut response).await.unwrap();
    response
}

#[tokio::test]
async fn it_serves_the_review_page_on_loopback_as_the_actor() {
    let site = Site::with_job().await;
    site.run("console --http 0.0.0.0:0 --as admin").await.exits(2).remarks("only a loopback address");
    let pending = &site.json("run Go. --as user --tenant acme").await["pending"];
    let (run, digest) = (pending["run"].as_str().unwrap(), pending["digest"].as_str().unwrap());
    let (decide, form) = (format!("POST /runs/{run}/decide"), format!("digest={digest}&call-0=approve"));

    for (actor, may_decide) in [("--tenant acme", false), ("--as admin", false), ("--as admin --tenant acme", true)] {
        let mut server = site.command(&format!("console --http 127.0.0.1:0 {actor}")).spawn().unwrap();
        read_until(server.stderr.as_mut().unwrap(), "http://").await;
        let address = read_until(server.stderr.as_mut().unwrap(), "/").await.replace('/', "");

        assert!(request(&address, &decide, "other.test", &form).await.starts_with("HTTP/1.1 403"));
        assert_eq!(site.jobs().await, 0);
        assert_eq!(request(&address, "GET /", &address, "").await.contains(run), may_decide, "{actor}");
        assert_eq!(request(&address, &decide, &address, &form).await.starts_with("HTTP/1.1 303"), may_decide);
        if may_decide {
            assert_eq!(read_until(server.stdout.as_mut().unwrap(), "\n").await, "Done.\n");
        }
    }
    assert_eq!(site.jobs().await, 1);
}
