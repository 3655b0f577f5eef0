//! Keeps a program from writing outside its folder, whatever the names in an archive say.

use std::io;
use std::path::Path;
use std::process::{Child, Command};

/// Landlock binds a thread and what it starts, so a thread is made for the purpose. A kernel without it binds nothing.
#[cfg(target_os = "linux")]
pub fn spawn(command: &mut Command, folder: &Path) -> io::Result<Child> {
    use landlock::{
        ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, path_beneath_rules,
    };

    let confine = || -> Result<_, RulesetError> {
        let writing = AccessFs::from_write(ABI::V3);
        let allowed = path_beneath_rules([folder, Path::new("/dev/null")], writing);
        Ruleset::default().handle_access(writing)?.create()?.add_rules(allowed)?.restrict_self()
    };
    std::thread::scope(|scope| {
        let start = || confine().map_err(io::Error::other).and_then(|_| command.spawn());
        let thread = std::thread::Builder::new().spawn_scoped(scope, start)?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

#[cfg(not(target_os = "linux"))]
pub fn spawn(command: &mut Command, _: &Path) -> io::Result<Child> {
    command.spawn()
}
