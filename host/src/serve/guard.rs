//! Who may ask. On loopback that is any local program, but no web page; elsewhere, whoever has the token.

use std::net::SocketAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderName, Request, StatusCode, header};
use millrace_transport::is_loopback;
use subtle::ConstantTimeEq;

use super::refusal::Refusal;
use crate::HostError;

pub struct Guard {
    token: Option<String>,
    is_on_loopback: bool,
}

/// Whether a request came with the token.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trust {
    Token,
    Local,
}

impl Guard {
    pub fn new(address: SocketAddr, token: Option<String>) -> Result<Self, HostError> {
        let is_on_loopback = address.ip().to_canonical().is_loopback();
        if !is_on_loopback && token.is_none() {
            return Err(HostError::NoToken(address));
        }
        Ok(Self { token, is_on_loopback })
    }

    pub fn admit<B>(&self, request: &Request<B>) -> Result<Trust, Refusal> {
        let text = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let offered = text(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        if let (Some(token), Some((scheme, offered))) = (&self.token, offered)
            && scheme.eq_ignore_ascii_case("bearer")
        {
            let is_right = token.as_bytes().ct_eq(offered.trim().as_bytes()).into();
            return if is_right { Ok(Trust::Token) } else { Err(self.needs_token("the token is wrong")) };
        }
        if !self.is_on_loopback {
            // Probes cannot send a token, and learn nothing.
            let is_probe = request.uri().path() == "/health";
            return if is_probe {
                Ok(Trust::Local)
            } else {
                Err(self.needs_token("this server needs its token"))
            };
        }
        if request.headers().keys().any(is_added_by_proxy) {
            return Err(self.needs_token("a request that a proxy forwarded needs the token"));
        }
        let host = request.uri().authority().map(Authority::as_str).or(text(header::HOST));
        let is_own = |host: &str| host.parse::<Authority>().is_ok_and(|host| is_loopback(host.host()));
        let is_own_origin = |origin: &str| {
            origin.strip_prefix("http://").zip(host).is_some_and(|(its, own)| its.eq_ignore_ascii_case(own))
        };
        let cause = match text(HeaderName::from_static("sec-fetch-site")) {
            _ if !host.is_none_or(is_own) => "the Host is not this machine; use localhost, or send the token",
            _ if !text(header::ORIGIN).is_none_or(is_own_origin) => {
                "the request comes from a web page of another origin"
            }
            Some("cross-site" | "same-site") => "the request comes from another web site",
            _ => return Ok(Trust::Local),
        };
        Err(Refusal::new(StatusCode::FORBIDDEN, "forbidden", cause))
    }

    fn needs_token(&self, cause: &str) -> Refusal {
        match self.token {
            Some(_) => Refusal::new(
                StatusCode::UNAUTHORIZED,
                "unauthorized",
                format_args!("{cause}; send `Authorization: Bearer TOKEN`"),
            ),
            None => Refusal::new(
                StatusCode::FORBIDDEN,
                "forbidden",
                format_args!("{cause}; set `token` in millrace.toml"),
            ),
        }
    }
}

fn is_added_by_proxy(name: &HeaderName) -> bool {
    matches!(name.as_str(), "forwarded" | "via" | "x-real-ip") || name.as_str().starts_with("x-forwarded-")
}
