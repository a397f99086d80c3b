//! Where package managers keep what they download.
//!
//! Only the caches are listed. A tool's programs and settings, such as `~/.cargo/bin`, are not.

use std::path::{Path, PathBuf};

use crate::files;

/// A program, and a folder that it writes in: the first of these places whose variable is set.
const CACHES: &[(&str, &[&str])] = &[
    ("cargo", &["$CARGO_HOME/registry", "~/.cargo/registry"]),
    ("cargo", &["$CARGO_HOME/git", "~/.cargo/git"]),
    ("sccache", &["$SCCACHE_DIR", "$XDG_CACHE_HOME/sccache", "~/.cache/sccache"]),
    ("ccache", &["$CCACHE_DIR", "$XDG_CACHE_HOME/ccache", "~/.cache/ccache"]),
    ("npm", &["$npm_config_cache", "$NPM_CONFIG_CACHE", "~/.npm"]),
    ("corepack", &["$COREPACK_HOME", "$XDG_CACHE_HOME/node/corepack", "~/.cache/node/corepack"]),
    ("pnpm", &["$PNPM_HOME/store", "$XDG_DATA_HOME/pnpm/store", "~/.local/share/pnpm/store"]),
    ("pnpm", &["$XDG_CACHE_HOME/pnpm", "~/.cache/pnpm"]),
    ("yarn", &["$YARN_CACHE_FOLDER", "$XDG_CACHE_HOME/yarn", "~/.cache/yarn"]),
    ("yarn", &["$XDG_DATA_HOME/yarn/berry", "~/.yarn/berry"]),
    ("bun", &["$BUN_INSTALL_CACHE_DIR", "~/.bun/install/cache"]),
    ("deno", &["$DENO_DIR", "$XDG_CACHE_HOME/deno", "~/.cache/deno"]),
    ("python3", &["$PIP_CACHE_DIR", "$XDG_CACHE_HOME/pip", "~/.cache/pip"]),
    ("uv", &["$UV_CACHE_DIR", "$XDG_CACHE_HOME/uv", "~/.cache/uv"]),
    ("poetry", &["$POETRY_CACHE_DIR", "$XDG_CACHE_HOME/pypoetry", "~/.cache/pypoetry"]),
    ("go", &["$GOCACHE", "$XDG_CACHE_HOME/go-build", "~/.cache/go-build"]),
    ("go", &["$GOMODCACHE", "$GOPATH/pkg", "~/go/pkg"]),
    ("java", &["~/.m2/repository"]),
    ("java", &["$GRADLE_USER_HOME/caches", "~/.gradle/caches"]),
    ("composer", &["$COMPOSER_CACHE_DIR", "$XDG_CACHE_HOME/composer", "~/.cache/composer"]),
    ("dotnet", &["$NUGET_PACKAGES", "~/.nuget/packages"]),
];

/// Cargo locks its caches with files that lie beside them.
const CARGO_LOCKS: &[&str] = &[".package-cache", ".package-cache-mutate", ".global-cache"];

/// The caches of the tools that are installed. One that does not exist yet is made, since a
/// confined tool could not make it.
pub(super) fn prepare() -> Vec<PathBuf> {
    let installed = CACHES.iter().filter(|(program, _)| super::find(program).is_some());
    let mut caches: Vec<_> = installed.filter_map(|(_, places)| first_of(places)).collect();
    caches.retain(|cache| files::create_dir(cache).is_ok());
    if let Some(cargo) = first_of(&["$CARGO_HOME", "~/.cargo"]) {
        caches.extend(CARGO_LOCKS.iter().map(|lock| cargo.join(lock)));
    }
    caches
}

fn first_of(places: &[&str]) -> Option<PathBuf> {
    let expand = |place: &&str| match place.strip_prefix('$') {
        Some(place) => {
            let (variable, rest) = place.split_once('/').unwrap_or((place, ""));
            Some(Path::new(&std::env::var_os(variable)?).join(rest))
        }
        None => Some(files::expand_home(place.as_ref())),
    };
    places.iter().filter_map(expand).find(|path| path.is_absolute())
}
