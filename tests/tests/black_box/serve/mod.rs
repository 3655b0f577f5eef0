//! `millrace serve`.

mod access;
mod conversations;
mod life;
mod limits;
mod smila;
mod soap;

use crate::support::Folder;
use crate::support::bpel::pipeline;
use crate::support::server::Server;

/// A folder whose configuration has these pipelines, by name and body.
fn with_pipelines(pipelines: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    for (name, body) in pipelines {
        folder.write(&format!("config/{name}.bpel"), pipeline(name, body));
    }
    folder
}

fn serve(pipelines: &[(&str, &str)]) -> Server {
    Server::start(&with_pipelines(pipelines))
}

/// A pipelet that returns only once the file `go` is there.
fn hang() -> String {
    crate::support::bpel::pipelet("test.Probe", &[("action", "hang"), ("path", "go")])
}
