//! Connections to the API server: TLS and the proxy.

use std::sync::Arc;
use std::time::Duration;

use hydrant_diag::{Error, Result, ResultExt, bail, error};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use ureq::http::Uri;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    ConnectProxyConnector, ConnectionDetails, Connector, RustlsConnector, TcpConnector, Transport,
};
use ureq::{Agent, Proxy, ProxyProtocol};

use super::kubeconfig::Server;
use crate::PARALLEL;

const CONNECTING: Duration = Duration::from_secs(10);
/// The server gives up on a request after a minute, and says why.
const SILENCE: Duration = Duration::from_secs(70);

pub(super) fn agent(
    server: &Server,
    proxy: Option<&str>,
    identity: Option<&(Vec<u8>, Vec<u8>)>,
) -> Result<Agent> {
    let config = Agent::config_builder()
        .user_agent(concat!("hydrant/", env!("CARGO_PKG_VERSION")))
        .http_status_as_error(false)
        .max_redirects(0)
        .max_idle_connections(PARALLEL)
        .max_idle_connections_per_host(PARALLEL)
        .timeout_resolve(Some(CONNECTING))
        .timeout_connect(Some(CONNECTING))
        .timeout_per_read(Some(SILENCE))
        .timeout_per_write(Some(SILENCE))
        .proxy(proxy.map(parse_proxy).transpose()?)
        .tls_config(tls_config(server, identity)?);
    let name = match server.tls_server_name.as_str() {
        "" => None,
        name => Some(
            format!("https://{name}").parse().map_err(|_| error!("tls-server-name is no host"))?,
        ),
    };
    let tls = NamedTls { name, inner: RustlsConnector::default() };
    let connector =
        ().chain(ConnectProxyConnector::default()).chain(TcpConnector::default()).chain(tls);
    Ok(Agent::with_parts(config.build(), connector, DefaultResolver::default()))
}

fn parse_proxy(url: &str) -> Result<Proxy> {
    Proxy::new(url)
        .ok()
        .filter(|proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https))
        .ok_or_else(|| Error::unsupported("only an HTTP proxy is supported"))
}

#[expect(deprecated, reason = "the provider that replaces ring needs a large C build")]
fn tls_config(server: &Server, identity: Option<&(Vec<u8>, Vec<u8>)>) -> Result<TlsConfig> {
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let roots = match server.authority()? {
        Some(_) if server.insecure_skip_tls_verify => {
            bail!("certificate-authority and insecure-skip-tls-verify exclude each other");
        }
        Some(pem) => certificates(&pem).context("certificate-authority")?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let identity = identity.map(|(certificate, key)| client(certificate, key, &provider));
    Ok(TlsConfig::builder()
        .root_certs(if roots.is_empty() { RootCerts::WebPki } else { convert(&roots).into() })
        .client_cert(identity.transpose().context("the client certificate")?)
        .disable_verification(server.insecure_skip_tls_verify)
        .unversioned_rustls_crypto_provider(provider)
        .build())
}

fn client(certificate: &[u8], key: &[u8], provider: &CryptoProvider) -> Result<ClientCert> {
    let chain = certificates(certificate)?;
    let no_key = || error!("its key is not a private key in PEM");
    // ureq panics on a pair that rustls refuses.
    let checked = PrivateKeyDer::from_pem_slice(key).map_err(|_| no_key())?;
    CertifiedKey::from_der(chain.clone(), checked, provider)
        .map_err(|cause| error!("it cannot be used with its key: {cause}"))?;
    let key = PrivateKey::from_pem(key).map_err(|_| no_key())?;
    Ok(ClientCert::new_with_certs(&convert(&chain), key))
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(pem).map_while(Result::ok).collect();
    if found.is_empty() { Err(error!("it holds no certificate in PEM")) } else { Ok(found) }
}

fn convert(certificates: &[CertificateDer<'_>]) -> Vec<Certificate<'static>> {
    certificates.iter().map(|der| Certificate::from_der(der).to_owned()).collect()
}

/// TLS that expects `tls-server-name`, where that is given, in place of the URL's host.
#[derive(Debug)]
struct NamedTls {
    name: Option<Uri>,
    inner: RustlsConnector,
}

impl<In: Transport> Connector<In> for NamedTls {
    type Out = <RustlsConnector as Connector<In>>::Out;

    fn connect(
        &self,
        details: &ConnectionDetails<'_>,
        chained: Option<In>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        let Some(name) = self.name.as_ref().filter(|_| details.needs_tls()) else {
            return self.inner.connect(details, chained);
        };
        let renamed = ConnectionDetails {
            uri: name,
            addrs: details.addrs.clone(),
            current_time: details.current_time.clone(),
            run_connector: details.run_connector.clone(),
            register_shutdown: details.register_shutdown.clone(),
            ..*details
        };
        self.inner.connect(&renamed, chained)
    }
}
