//! The filters of a list, and its pages.

use std::str::FromStr;

use axum::http::request::Parts;

use crate::serve::Server;
use crate::serve::refusal::Refusal;
use crate::serve::routes::base_url;

const USUAL_PAGE: usize = 100;
const LARGEST_PAGE: usize = 1000;

pub struct Query {
    /// Those with an empty value are left out, as a form sends them.
    pairs: Vec<(String, String)>,
    url: String,
    pub limit: usize,
    pub before: Option<u64>,
}

impl Query {
    /// A filter with a slip in its name would select everything, so it is refused.
    pub fn of(head: &Parts, filters: &[&str]) -> Result<Self, Refusal> {
        let pairs = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned();
        let (pairs, known) = (
            Vec::from_iter(pairs.filter(|(_, value)| !value.is_empty())),
            [filters, &["limit", "before"]].concat(),
        );
        if let Some((unknown, _)) = pairs.iter().find(|(name, _)| !known.contains(&name.as_str())) {
            return Err(Refusal::bad_request(format_args!(
                "`{unknown}` is no parameter; use {}",
                known.join(", ")
            )));
        }
        let mut query =
            Self { pairs, url: base_url(&head.headers) + head.uri.path(), limit: 0, before: None };
        (query.limit, query.before) = (query.number("limit")?.unwrap_or(USUAL_PAGE), query.number("before")?);
        if !(1..=LARGEST_PAGE).contains(&query.limit) {
            return Err(Refusal::bad_request(format_args!("`limit` must be from 1 to {LARGEST_PAGE}")));
        }
        Ok(query)
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.pairs.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, Refusal> {
        let refusal = |_| Refusal::bad_request(format_args!("`{name}` must be a whole number"));
        self.all(name).last().map(str::parse).transpose().map_err(refusal)
    }

    pub fn process(&self, server: &Server) -> Result<Option<String>, Refusal> {
        let (wanted, known) = (self.all("process").last(), server.service.process_names());
        match wanted.filter(|name| known.iter().all(|other| other != name)) {
            Some(unknown) => Err(Refusal::not_found("process", unknown, known.iter().map(String::as_str))),
            None => Ok(wanted.map(Into::into)),
        }
    }

    /// Cuts a list that was read with one item more than the limit. Gives the URL of the next page, if there is one.
    pub fn cut<T>(&self, items: &mut Vec<T>, id_of: impl Fn(&T) -> u64) -> Option<String> {
        items.get(self.limit)?;
        items.truncate(self.limit);
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(self.pairs.iter().filter(|(name, _)| name != "before"));
        Some(format!(
            "{}?{}",
            self.url,
            query.append_pair("before", &id_of(items.last()?).to_string()).finish()
        ))
    }
}
