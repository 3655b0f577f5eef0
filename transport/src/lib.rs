//! How Millrace calls other systems: one blocking HTTP client, for `http` and `https`.
//!
//! It keeps connections open, trusts the certificates that the system does, and uses the proxy that
//! `HTTPS_PROXY` and its kin name for any host but this one. It follows no redirect, since that would
//! send a message somewhere that nobody configured.

use std::io::Read;
use std::net::IpAddr;
use std::time::Duration;

use ureq::Agent;
pub use ureq::http::Method;
use ureq::http::{Uri, header};
use ureq::tls::{RootCerts, TlsConfig};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const IDLE_CONNECTIONS: usize = 64;
/// A longer one would overflow the clock.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(1 << 30);

pub struct Client {
    agent: Agent,
    response_limit: usize,
}

pub struct Request<'a> {
    pub method: Method,
    pub url: &'a str,
    pub headers: &'a [(&'a str, &'a str)],
    pub body: &'a [u8],
    /// For the whole exchange.
    pub timeout: Duration,
}

/// An answer with any status.
pub struct Response {
    pub status: u16,
    pub content_type: Option<String>,
    pub body: Vec<u8>,
}

/// No error shows a URL's password or query.
#[derive(Debug, thiserror::Error)]
pub enum TransportError {
    #[error("the address is no http or https URL; correct it in the WSDL or the endpoint reference")]
    Address,
    #[error("the call to {peer} failed: {cause}")]
    Exchange { peer: String, cause: ureq::Error },
    #[error("the answer of {peer} is larger than the limit of {limit} bytes; raise limits.message_size")]
    TooLarge { peer: String, limit: usize },
}

impl Client {
    /// `response_limit` counts bytes after decompression.
    pub fn new(response_limit: usize) -> Self {
        let configuration = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .max_idle_connections(4 * IDLE_CONNECTIONS)
            .max_idle_connections_per_host(IDLE_CONNECTIONS)
            .user_agent(concat!("millrace/", env!("CARGO_PKG_VERSION")))
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build());
        Self { agent: configuration.build().into(), response_limit }
    }

    pub fn send(&self, request: &Request<'_>) -> Result<Response, TransportError> {
        let url: Uri = request.url.trim().parse().map_err(|_| TransportError::Address)?;
        let (Some(scheme @ ("http" | "https")), Some(host)) = (url.scheme_str(), url.host()) else {
            return Err(TransportError::Address);
        };
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let peer = format!("{scheme}://{host}{port}{}", url.path());
        let failed = |cause| TransportError::Exchange { peer: peer.clone(), cause };

        let call = ureq::http::Request::builder().method(&request.method).uri(&url);
        let call = request.headers.iter().fold(call, |call, (name, value)| call.header(*name, *value));
        let call = call.body(request.body).map_err(|cause| failed(cause.into()))?;
        let mut call =
            self.agent.configure_request(call).timeout_global(Some(request.timeout.min(LONGEST_TIMEOUT)));
        if is_loopback(host) {
            call = call.proxy(None);
        }
        let (head, mut content) = self.agent.run(call.build()).map_err(failed)?.into_parts();
        let mut body = Vec::new();
        let mut limited = content.as_reader().take((self.response_limit as u64).saturating_add(1));
        if limited.read_to_end(&mut body).map_err(|cause| failed(cause.into()))? > self.response_limit {
            return Err(TransportError::TooLarge { peer, limit: self.response_limit });
        }
        let content_type = head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        Ok(Response { status: head.status.as_u16(), content_type: content_type.map(Into::into), body })
    }
}

/// Whether a host, as a URL writes it, is this machine.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
    address.map_or_else(
        |_| host.eq_ignore_ascii_case("localhost"),
        |address| address.to_canonical().is_loopback(),
    )
}
