//! Connections to the API server: TLS and the proxy.

use std::time::Duration;

use hydrant_diag::{Error, Result, ResultExt, bail, error};
use hydrant_fetch::{Proxies, tls};
use ureq::http::Uri;
use ureq::tls::TlsConfig;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    ConnectProxyConnector, ConnectionDetails, Connector, RustlsConnector, TcpConnector, Transport,
};
use ureq::{Agent, Proxy};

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
    Proxies::parse(url).ok_or_else(|| Error::unsupported("only an HTTP proxy is supported"))
}

fn tls_config(server: &Server, identity: Option<&(Vec<u8>, Vec<u8>)>) -> Result<TlsConfig> {
    let roots = match server.authority()? {
        Some(_) if server.insecure_skip_tls_verify => {
            bail!("certificate-authority and insecure-skip-tls-verify exclude each other");
        }
        Some(pem) => tls::certificates(&pem).context("certificate-authority")?.into(),
        None => tls::with_system_roots(Vec::new()),
    };
    let identity = identity.map(|(certificate, key)| tls::identity(certificate, key));
    let identity = identity.transpose().context("the client certificate")?;
    Ok(tls::config(roots, identity, server.insecure_skip_tls_verify))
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
