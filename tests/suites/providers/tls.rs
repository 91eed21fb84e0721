//! Certificates are checked. Only here do the roots come from a file that a test can name.
#![cfg(target_os = "linux")]

use std::sync::Arc;

use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tool_core::{Adapter, HttpModel, Provider, TrustZone};
use tool_core_tests::mock_provider::{Answer, MockProvider};

use crate::running::{case, rerun, run};

/// Puts TLS with a certificate for `name` in front of `server`. Returns its URL and the certificate.
async fn behind_tls(server: &MockProvider, name: &str) -> (String, String) {
    let issued = rcgen::generate_simple_self_signed([name.to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
    #[allow(deprecated, reason = "the client under test uses ring too")]
    let builder = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()));
    let config = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![issued.cert.der().clone()], key.into());
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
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
