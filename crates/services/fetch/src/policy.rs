//! Where a render may fetch from.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, ToSocketAddrs};

use hydrant_diag::{Error, Result};
use serde::Serialize;
use url::{Host, Url};

/// Cloud metadata services that are not at a link-local address: AWS, Google, Alibaba.
const METADATA_SERVICES: [IpAddr; 3] = [
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)),
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
];

/// The default suits a shared server: any host, and nothing of the machine itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Policy {
    /// `example.com`, `*.example.com` or `*`, each with an optional `:port`. `None` allows all.
    pub allowed_hosts: Option<Vec<String>>,
    /// Whether loopback and link-local addresses and `file://` are allowed.
    pub allow_local: bool,
}

impl Policy {
    /// For a person's own machine.
    pub fn unrestricted() -> Self {
        Self { allowed_hosts: None, allow_local: true }
    }

    pub(crate) fn is_restricted(&self) -> bool {
        *self != Self::unrestricted()
    }

    /// Checks what can be told from the URL alone.
    pub(crate) fn check_url(&self, url: &Url) -> Result<()> {
        let Some(host) = url.host_str().filter(|_| url.scheme() != "file") else {
            return if self.allow_local { Ok(()) } else { Err(local_refusal("a file:// source")) };
        };
        let port = port_of(url);
        if let Some(patterns) = &self.allowed_hosts
            && !patterns.iter().any(|pattern| host_matches(pattern, host, port))
        {
            return Err(Error::denied(format!("{host}:{port} is not an allowed host"))
                .with_hint("the operator can add it to the project's allowed hosts"));
        }
        literal_address(url).map_or(Ok(()), |address| self.check_address(host, address))
    }

    /// Checks an address that `host` resolved to.
    pub(crate) fn check_address(&self, host: &str, address: IpAddr) -> Result<()> {
        if !self.allow_local && is_local(address) {
            return Err(local_refusal(&format!("{host}, a loopback or link-local address,")));
        }
        Ok(())
    }

    /// Resolves and checks a host that a proxy or another program will connect to. A name that
    /// does not resolve here gives no address, since a proxy may still know it.
    pub(crate) fn checked_addresses(&self, url: &Url) -> Result<Vec<IpAddr>> {
        self.check_url(url)?;
        let Some(host) = url.host_str().filter(|_| !self.allow_local) else {
            return Ok(Vec::new());
        };
        let resolved = (host, port_of(url)).to_socket_addrs().into_iter().flatten();
        resolved.map(|socket| self.check_address(host, socket.ip()).map(|()| socket.ip())).collect()
    }
}

fn local_refusal(what: &str) -> Error {
    Error::denied(format!("{what} is not allowed"))
        .with_hint("the operator can allow local sources for the project")
}

pub(crate) fn port_of(url: &Url) -> u16 {
    url.port_or_known_default().unwrap_or(if url.scheme() == "git" { 9418 } else { 22 })
}

/// Reads the host as an address in any spelling, which `Url` does only for the web's schemes.
pub(crate) fn literal_address(url: &Url) -> Option<IpAddr> {
    match Host::parse(url.host_str()?).ok()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    url.host_str() == Some("localhost")
        || literal_address(url).is_some_and(|address| address.is_loopback())
}

pub(crate) fn host_matches(pattern: &str, host: &str, port: u16) -> bool {
    let pattern = pattern.trim().to_ascii_lowercase();
    let name = pattern.strip_suffix(&format!(":{port}")).unwrap_or(&pattern);
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    match name.strip_prefix('*') {
        Some(suffix) => suffix.is_empty() || (suffix.starts_with('.') && host.ends_with(suffix)),
        None => name == host,
    }
}

fn is_local(address: IpAddr) -> bool {
    METADATA_SERVICES.contains(&address)
        || match address {
            IpAddr::V4(v4) => v4.is_loopback() || v4.is_link_local() || v4.octets()[0] == 0,
            IpAddr::V6(v6) => {
                v6.is_unicast_link_local() || embedded_v4(v6).is_some_and(|v4| is_local(v4.into()))
            }
        }
}

/// The IPv4 address inside a mapped, compatible or NAT64 one. `::` and `::1` fall in `0.0.0.0/8`.
fn embedded_v4(address: Ipv6Addr) -> Option<Ipv4Addr> {
    let [.., first, second, third, fourth] = address.octets();
    let is_nat64 = address.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0];
    address.to_ipv4().or(is_nat64.then_some(Ipv4Addr::new(first, second, third, fourth)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(policy: &Policy, cases: &[(&str, bool)]) {
        for (url, allowed) in cases {
            assert_eq!(policy.check_url(&url.parse().unwrap()).is_ok(), *allowed, "{url}");
        }
    }

    #[test]
    fn the_default_refuses_the_machine_itself_in_every_spelling() {
        let cases = [
            ("https://example.com", true),
            ("http://10.0.0.7:8080", true),
            ("http://[2001:db8::1]", true),
            ("http://127.0.0.1", false),
            ("http://2130706433", false),
            ("ssh://git@0x7f.1/repo", false),
            ("http://0.0.0.0", false),
            ("http://[::]", false),
            ("http://[::1]", false),
            ("http://[::ffff:127.0.0.1]", false),
            ("http://169.254.1.1", false),
            ("http://[64:ff9b::169.254.1.1]", false),
            ("http://[fe80::1]", false),
            ("file:///srv/repo", false),
            ("file://example.com/srv/repo", false),
        ];
        check(&Policy::default(), &cases);
        check(&Policy::unrestricted(), &cases.map(|(url, _)| (url, true)));
        assert!(METADATA_SERVICES.into_iter().all(is_local));
    }

    #[test]
    fn a_list_allows_whole_names_subdomains_and_ports() {
        let hosts = ["Example.com", "*.example.org", "example.net:8443"];
        let policy =
            Policy { allowed_hosts: Some(hosts.map(String::from).to_vec()), allow_local: false };
        let cases = [
            ("https://EXAMPLE.com./x", true),
            ("ssh://git@example.com:2222/x", true),
            ("https://charts.example.com", false),
            ("https://example.com@other.test", false),
            ("https://example.com.other.test", false),
            ("https://a.b.example.org", true),
            ("https://badexample.org", false),
            ("https://example.net:8443", true),
            ("https://example.net", false),
        ];
        check(&policy, &cases);
    }
}
