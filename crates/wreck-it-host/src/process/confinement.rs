//! Keeps a model's shell commands from the user's keys and, with Landlock, from the user's files.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use wreck_it_core::Launch;

use super::{Program, caches};
use crate::{Result, files, secrets};

const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];
const SHARED_TEMP: &[&str] = &["/tmp", "/var/tmp", "/dev/shm"];

/// Where the programs of one attempt may write. They may read anywhere, and use the network.
#[derive(Debug)]
pub struct Confinement {
    writable: Vec<PathBuf>,
    temp: TempDir,
}

impl Confinement {
    /// Whether this machine can limit where a program writes.
    pub fn is_enforced() -> bool {
        landlock::is_available()
    }

    pub fn around(launch: &Launch) -> Result<Self> {
        let system_temp = std::env::temp_dir();
        let temp = files::scratch_dir()?;
        // Landlock only grants, so a shared folder that holds one of these cannot be granted at all.
        let precious = [&launch.checkout, &launch.root, &files::expand_home("~".as_ref())]
            .map(|path| files::resolve(path));
        let is_harmless = |folder: &PathBuf| {
            let folder = files::resolve(folder);
            !precious.iter().any(|path| path.starts_with(&folder))
        };
        let shared = SHARED_TEMP.iter().map(PathBuf::from).chain([system_temp]);
        let mut writable: Vec<_> = shared.chain(caches::prepare()).filter(is_harmless).collect();
        writable.extend(DEVICES.iter().map(PathBuf::from));
        writable.extend([launch.root.clone(), temp.path().to_owned()]);
        writable.extend(build_folder(launch)?);
        Ok(Self { writable, temp })
    }

    /// A folder of the attempt's own, which goes when this does.
    pub fn temp_dir(&self) -> &Path {
        self.temp.path()
    }
}

/// The folder outside the slot in which its builds go, if there is one.
pub fn build_folder(launch: &Launch) -> Result<Option<PathBuf>> {
    let folder = launch.variable("CARGO_TARGET_DIR").map(PathBuf::from);
    folder.as_deref().map_or(Ok(()), files::create_dir)?;
    Ok(folder)
}

/// What a toolchain needs of the environment.
const PLAIN_VARIABLES: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "LC_ALL",
    "TZ",
    "TERM",
    "CI",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
    "GOROOT",
    "GOPATH",
    "JAVA_HOME",
    "DOTNET_ROOT",
    "VIRTUAL_ENV",
    "LD_LIBRARY_PATH",
    "PKG_CONFIG_PATH",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

impl Program {
    /// Leaves it nothing of this process's environment but what a toolchain needs, and what `launch` sets.
    #[must_use]
    pub fn with_cleared_env(self, launch: &Launch) -> Self {
        let is_needed = |name: &OsString| {
            let text = name.to_string_lossy();
            PLAIN_VARIABLES.contains(&&*text) || launch.variable(&text).is_some()
        };
        std::env::vars_os()
            .map(|(name, _)| name)
            .filter(|name| !is_needed(name))
            .fold(self, Self::without_env)
    }

    /// Starts the program with no key in its environment, and within the confinement.
    #[must_use]
    pub fn confined(mut self, confinement: &Confinement) -> Self {
        let is_key = |(name, value): &(OsString, OsString)| {
            name == "SSH_AUTH_SOCK"
                || secrets::is_sensitive(&name.to_string_lossy(), &value.to_string_lossy())
        };
        self.writable = Confinement::is_enforced().then(|| confinement.writable.clone());
        let keys = std::env::vars_os().filter(is_key).map(|(name, _)| name);
        keys.fold(self, Self::without_env).env("TMPDIR", confinement.temp_dir())
    }
}

/// Landlock binds the thread that asks for it, and whatever that thread then starts. So a thread is
/// made for the purpose, and the rest of wreck-it stays free.
pub(super) fn spawn_within<T: Send>(
    writable: &[PathBuf],
    spawn: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    let runtime = tokio::runtime::Handle::current();
    let confined = || {
        landlock::restrict_this_thread(writable)?;
        let _inside = runtime.enter();
        spawn()
    };
    std::thread::scope(|scope| scope.spawn(confined).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

#[cfg(target_os = "linux")]
mod landlock {
    use std::io;
    use std::path::PathBuf;

    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
        RulesetCreatedAttr, RulesetError, path_beneath_rules,
    };

    /// The first version forbids every move between folders, which breaks most build tools.
    const OLDEST: ABI = ABI::V2;
    /// The last version to add a way of changing a file.
    const WANTED: ABI = ABI::V3;

    fn ruleset() -> Result<RulesetCreated, RulesetError> {
        Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_write(OLDEST))?
            .set_compatibility(CompatLevel::BestEffort)
            .handle_access(AccessFs::from_write(WANTED))?
            .create()
    }

    pub(super) fn is_available() -> bool {
        ruleset().is_ok()
    }

    pub(super) fn restrict_this_thread(writable: &[PathBuf]) -> io::Result<()> {
        let rules = path_beneath_rules(writable, AccessFs::from_write(WANTED));
        let restricted = ruleset().and_then(|set| set.add_rules(rules)?.restrict_self());
        restricted.map(drop).map_err(io::Error::other)
    }
}

#[cfg(not(target_os = "linux"))]
mod landlock {
    pub(super) fn is_available() -> bool {
        false
    }

    pub(super) fn restrict_this_thread(_: &[std::path::PathBuf]) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}
