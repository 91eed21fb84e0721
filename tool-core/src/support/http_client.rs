//! What every HTTP client of the crate starts from.

use std::sync::{Arc, OnceLock};

use reqwest::{ClientBuilder, redirect, retry};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use rustls_platform_verifier::Verifier;

/// With these, a server or a proxy before it could take the request for another host's, or for two.
pub(crate) const RESERVED_HEADERS: &[&str] =
    &["connection", "content-length", "forwarded", "host", "transfer-encoding", "upgrade", "x-forwarded-host"];

/// An application's own certificates, in PEM.
#[derive(Clone, Default)]
pub(crate) struct Certificates {
    /// Trusted beside the platform's roots. Each entry holds one or more.
    pub(crate) roots: Vec<Vec<u8>>,
    /// A chain and its private key, for a server that asks who its client is.
    pub(crate) identity: Option<Vec<u8>>,
}

/// A builder for a client that follows no redirect, repeats no request, and speaks TLS through ring
/// whatever the process-wide provider is. It obeys the proxy variables until told `no_proxy`.
pub(crate) fn builder() -> Result<ClientBuilder, Error> {
    builder_with(&Certificates::default())
}

pub(crate) fn builder_with(certificates: &Certificates) -> Result<ClientBuilder, Error> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds with a C compiler alone")]
    let crypto = Arc::new(crypto::ring::default_provider());
    let mut roots = Vec::new();
    for pem in &certificates.roots {
        roots.extend(certificates_in(pem, "the root certificates")?);
    }
    let verifier = LazyVerifier { crypto: Arc::clone(&crypto), roots, platform: OnceLock::new() };
    let tls = ClientConfig::builder_with_provider(crypto)
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let mut tls = match &certificates.identity {
        None => tls.with_no_client_auth(),
        Some(pem) => {
            let key =
                PrivateKeyDer::from_pem_slice(pem).map_err(|_| not_pem("private key", "the client's identity"))?;
            tls.with_client_auth_cert(certificates_in(pem, "the client's identity")?, key)?
        }
    };
    tls.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let builder = ClientBuilder::new().tls_backend_preconfigured(tls);
    Ok(sending_once(builder).user_agent(concat!("tool-core/", env!("CARGO_PKG_VERSION"))))
}

pub(crate) fn sending_once(builder: ClientBuilder) -> ClientBuilder {
    builder.redirect(redirect::Policy::none()).retry(retry::never())
}

fn certificates_in(pem: &[u8], place: &str) -> Result<Vec<CertificateDer<'static>>, Error> {
    let read: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    read.ok().filter(|all| !all.is_empty()).ok_or_else(|| not_pem("certificate", place))
}

/// The parser's own error is left out, since it can quote a line of a key.
fn not_pem(what: &str, place: &str) -> Error {
    Error::General(format!("no {what} in PEM form can be read from {place}"))
}

/// The platform's verifier, loaded at the first handshake. Plain HTTP to a local model then costs
/// no reading of root certificates, and works in an image that has none.
#[derive(Debug)]
struct LazyVerifier {
    crypto: Arc<CryptoProvider>,
    roots: Vec<CertificateDer<'static>>,
    platform: OnceLock<Result<Verifier, Error>>,
}

impl LazyVerifier {
    fn platform(&self) -> Result<&Verifier, Error> {
        let loaded =
            self.platform.get_or_init(|| Verifier::new_with_extra_roots(self.roots.clone(), Arc::clone(&self.crypto)));
        loaded.as_ref().map_err(Clone::clone)
    }
}

impl ServerCertVerifier for LazyVerifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server_name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.platform()?.verify_server_cert(end_entity, intermediates, server_name, ocsp_response, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.platform()?.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.platform()?.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.crypto.signature_verification_algorithms.supported_schemes()
    }
}
