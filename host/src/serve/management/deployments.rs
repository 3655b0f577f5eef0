//! `/api/deployments`: new versions of processes, and their retirement.

use std::path::Path;
use std::sync::{Arc, PoisonError};

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::IntoResponse;
use millrace_engine::store::VersionRow;
use millrace_engine::{Configuration, Deployer, Diagnostic, Process, VersionSummary};
use serde_json::{Value, json};

use super::{respond, time, upload};
use crate::serve::Server;
use crate::serve::body::Received;
use crate::serve::endpoints::{Endpoints, served_path, taken};
use crate::serve::guard::Trust;
use crate::serve::refusal::Refusal;
use crate::serve::routes::{Named, Outcome, base_url, text_of};
use crate::{check, messages};

const INVALID: &str = "invalidDeployment";

pub struct Findings {
    /// As `check --json` writes them.
    pub all: Vec<Value>,
    errors: Vec<String>,
}

impl Findings {
    /// The files of an upload are named as in its zip, and not by the folder that it was unpacked to.
    fn of<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>, folder: Option<&Path>) -> Self {
        let prefix = folder.map(|folder| folder.join("").display().to_string());
        let local = |text: &str| prefix.as_ref().map_or(text.into(), |prefix| text.replace(prefix, ""));
        let (mut all, mut errors) = (Vec::new(), Vec::new());
        for diagnostic in diagnostics {
            let mut found = check::to_json(diagnostic);
            for key in ["file", "message"] {
                found[key] = local(found[key].as_str().unwrap_or_default()).into();
            }
            all.push(found);
            errors.extend(diagnostic.is_error().then(|| local(&diagnostic.to_string())));
        }
        Self { all, errors }
    }

    fn refusal(self, code: &str) -> Refusal {
        let cause = format_args!("nothing was deployed\n{}", self.errors.join("\n"));
        Refusal::new(StatusCode::BAD_REQUEST, code, cause).with("diagnostics", self.all.into())
    }
}

impl Server {
    /// Stores and serves all that `build` deploys, unless there is an error, which has this `code`.
    /// `upload` takes the place of the server's own configuration.
    pub(in crate::serve) fn deploy(
        &self,
        upload: Option<(&Configuration, &Path)>,
        trust: Trust,
        code: &str,
        build: impl FnOnce(&mut Deployer<'_>) -> Vec<Process>,
    ) -> Result<(Vec<VersionRow>, Findings), Refusal> {
        let _turn = self.deploying.lock().unwrap_or_else(PoisonError::into_inner);
        let catalogue = self.registry.catalogue(&self.environment.host);
        let mut deployer = Deployer::new(upload.map_or(&self.configuration, |(own, _)| own), &catalogue);
        deployer.awaits_classes = true;
        deployer.others =
            self.service.all().iter().map(|served| Arc::clone(served.process().definition())).collect();
        let processes = build(&mut deployer);
        let found = || upload.iter().flat_map(|(own, _)| own.diagnostics()).chain(&deployer.diagnostics);
        let findings = Findings::of(found(), upload.map(|(_, folder)| folder));
        let checked = if findings.errors.is_empty() {
            self.check_paths(&processes).map(|()| findings)
        } else {
            Err(findings.refusal(code))
        };
        let findings = checked.inspect_err(|_| processes.iter().for_each(|process| drop(process.close())))?;
        found().for_each(messages::diagnostic);
        let versions = self.service.deploy(processes, trust == Trust::Token)?;
        self.renew_endpoints();
        Ok((versions, findings))
    }

    fn check_paths(&self, processes: &[Process]) -> Result<(), Refusal> {
        let all = self.service.all();
        let is_replaced = |name| processes.iter().any(|process| process.name() == name);
        let staying =
            all.iter().filter(|served| !served.is_retired() && !is_replaced(served.process().name()));
        let others = Vec::from_iter(staying.map(|served| &**served.process()).chain(processes));
        let paths = |process: &Process| Vec::from_iter(process.offers().iter().filter_map(served_path));
        for (process, path) in
            processes.iter().flat_map(|it| paths(it).into_iter().map(move |path| (it, path)))
        {
            if let Some(owner) =
                others.iter().find(|it| it.name() != process.name() && paths(it).contains(&path))
            {
                return Err(Refusal::new(
                    StatusCode::CONFLICT,
                    "pathInUse",
                    taken(process.name(), &path, owner.name()),
                ));
            }
        }
        Ok(())
    }

    /// Tells whether the process did start instances.
    pub(in crate::serve) fn retire(&self, name: &str) -> Result<bool, Refusal> {
        let _turn = self.deploying.lock().unwrap_or_else(PoisonError::into_inner);
        let was_current = self.service.retire(name)?;
        self.renew_endpoints();
        Ok(was_current)
    }

    fn renew_endpoints(&self) {
        let endpoints = Endpoints::of(&self.service);
        *self.endpoints.write().unwrap_or_else(PoisonError::into_inner) = endpoints;
    }

    fn deploy_upload(&self, body: Vec<u8>, trust: Trust, headers: &HeaderMap) -> Outcome {
        let mut retired = Vec::new();
        let (versions, findings) = if upload::is_zip(&body) {
            let unpacked = upload::unpack(self, body)?;
            let folder = &unpacked.path().join(upload::FOLDER);
            let configuration = Configuration::in_upload(folder);
            let configuration =
                configuration.map_err(|error| Findings::of([&error], Some(folder)).refusal(INVALID))?;
            retired = configuration.withdrawn();
            self.deploy(Some((&configuration, folder)), trust, INVALID, |deployer| deployer.deploy_all())?
        } else {
            let (text, earlier) =
                (millrace_xml::decode(&body).map_err(Refusal::bad_request)?, |name: &str| {
                    self.service.predecessor(name)
                });
            self.deploy(None, trust, INVALID, |deployer| {
                Vec::from_iter(deployer.deploy_text(&text, earlier))
            })?
        };
        if versions.is_empty() && retired.is_empty() {
            return Err(Findings {
                errors: vec!["the zip holds no .bpel file where one is looked for".into()],
                ..findings
            }
            .refusal(INVALID));
        }
        retired.iter().try_for_each(|name| self.retire(name).map(drop))?;
        let served = versions.iter().filter_map(|version| self.service.find(&version.process));
        let processes = Vec::from_iter(served.map(|served| self.describe(&served, &base_url(headers))));
        Ok((
            StatusCode::CREATED,
            respond(&json!({ "processes": processes, "retired": retired, "diagnostics": findings.all }))?,
        )
            .into_response())
    }
}

pub async fn list(State(server): State<Arc<Server>>) -> Outcome {
    let describe = |VersionSummary { row, is_current, instances }| {
        json!({
            "process": row.process,
            "version": row.number,
            "state": if is_current { "active" } else { "retired" },
            "instances": instances,
            "deployed": time(row.deployed),
            "sha256": String::from_iter(row.digest.map(|byte| format!("{byte:02x}"))),
        })
    };
    server
        .manage(move |server| {
            respond(&json!({ "deployments": Vec::from_iter(server.service.versions()?.into_iter().map(describe)) }))
        })
        .await
}

pub async fn deploy(State(server): State<Arc<Server>>, request: Request) -> Outcome {
    let trust = server.guard.admit(&request)?;
    let (head, body) = request.into_parts();
    if text_of(&head.headers, header::CONTENT_TYPE)
        .is_some_and(|media_type| media_type.starts_with("multipart/"))
    {
        return Err(Refusal::bad_request("send the file itself as the body, as with curl's --data-binary"));
    }
    let mut received = Received::whole(&server, &head.headers, body).await?;
    let body = std::mem::take(&mut received.bytes);
    server.manage(move |server| server.deploy_upload(body, trust, &head.headers)).await
}

pub async fn retire(State(server): State<Arc<Server>>, Named(name): Named<String>, uri: Uri) -> Outcome {
    if uri.query().is_some_and(|query| !query.is_empty()) {
        return Err(Refusal::bad_request(
            "this takes no parameter, and retires the active version; the others are retired already",
        ));
    }
    server
        .manage(move |server| {
            let known = server.service.process_names();
            if !server.retire(&name)? && !known.contains(&name) {
                return Err(Refusal::not_found("process", &name, known.iter().map(String::as_str)));
            }
            respond(&json!({ "name": name, "retired": true }))
        })
        .await
}
