//! What every attempt of a run works with.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wreck_it_core::{CommitId, Config, Role, Task, Team};
use wreck_it_host::git::{Committer, Repo};
use wreck_it_host::slot::{Installed, Pool, Reserved};
use wreck_it_host::{Patterns, Result, Secrets};
use wreck_it_scheduler::Routing;
use wreck_it_store::{Source, StateDir};

use crate::check_room::CheckRoom;
use crate::detect;
use crate::install::{Installer, is_manifest};
use crate::meter::Meter;
use crate::prompt::Prompts;
use crate::sharing::Sharing;
use crate::target::Target;
use crate::tree::Commit;

pub(crate) struct Workshop {
    pub(crate) config: Config,
    pub(crate) team: Team,
    pub(crate) meter: Meter,
    pub(crate) repo: Arc<Repo>,
    pub(crate) committer: Committer,
    pub(crate) target: Target,
    pub(crate) pool: Pool,
    pub(crate) secrets: Secrets,
    pub(crate) state: StateDir,
    pub(crate) sharing: Option<Sharing>,
    pub(crate) state_folder: PathBuf,
    /// The work directory, within the repository.
    pub(crate) subfolder: PathBuf,
    pub(crate) source: Source,
    /// Its paths within the repository.
    pub(crate) reserved: Reserved,
    /// Its name, without the folder.
    pub(crate) source_file: OsString,
    pub(crate) prompts: Prompts,
    pub(crate) protect: Patterns,
    pub(crate) check_room: CheckRoom,
}

impl Workshop {
    pub(crate) fn routing(&self) -> Routing<'_> {
        Routing(&self.config.agents)
    }

    /// A path within the work directory, as git has it.
    pub(crate) fn in_repository(&self, path: &Path) -> PathBuf {
        self.subfolder.join(path).components().filter(|part| part.as_os_str() != ".").collect()
    }

    /// As [`Config::helper_limit`], for a task that goes to `agent`.
    pub(crate) fn helper_limit(&self, helper: Role, task: &Task, agent: &str) -> u32 {
        let is_a_model = || self.team.member(agent).is_ok_and(|agent| !agent.may_be_a_script());
        self.config
            .helper_limit(helper, is_a_model() || self.routing().helper(helper, task).is_some())
    }

    /// The check that the settings name, or else the one that `commit` has of its own.
    pub(crate) fn project_check(&self, commit: &CommitId) -> Result<Option<String>> {
        match &self.config.verify_command {
            Some(command) => Ok(Some(command.clone())),
            None => detect::project_check(&Commit(&self.repo, commit), &self.subfolder),
        }
    }

    /// The command that takes dependencies from being as `installed` says to suiting `commit`.
    pub(crate) fn setup_command(
        &self,
        installed: Option<&Installed>,
        commit: &CommitId,
    ) -> Result<Option<String>> {
        let chosen = self.config.setup_command.as_ref();
        let Some(installed) =
            installed.filter(|old| chosen.is_none() || old.command.as_ref() == chosen)
        else {
            return self.setup_between(None, commit);
        };
        for old in [&installed.commit].into_iter().chain(&installed.maybe_also) {
            let old = self.repo.has_commit(old)?.then_some(old);
            if let Some(command) = self.setup_between(old, commit)? {
                return Ok(Some(command));
            }
        }
        Ok(None)
    }

    /// The command that installs for `commit`, given dependencies that suit `old`, or none at all.
    pub(crate) fn setup_between(
        &self,
        old: Option<&CommitId>,
        commit: &CommitId,
    ) -> Result<Option<String>> {
        let chosen = self.config.setup_command.as_ref();
        let manifests: Vec<PathBuf> = match old {
            Some(old) => self
                .repo
                .changes(old, commit)?
                .into_iter()
                .map(|change| change.path)
                .filter(|path| is_manifest(path))
                .collect(),
            None => self.subfolder.ancestors().map(|folder| folder.join("package.json")).collect(),
        };
        if chosen.is_some() || manifests.is_empty() {
            return Ok(chosen.filter(|_| !manifests.is_empty()).cloned());
        }
        let old = old.map(|old| Commit(&self.repo, old));
        let installer = Installer {
            old: old.as_ref().map(|old| old as _),
            new: &Commit(&self.repo, commit),
            work_dir: &self.subfolder,
            virtual_env: self.pool.virtual_env(),
        };
        installer.command(&manifests)
    }

    /// Whether an uncommitted path reaches agents all the same, in their prompts.
    pub(crate) fn is_given_to_agents(&self, path: &Path) -> bool {
        let constitution = self.subfolder.join(wreck_it_store::CONSTITUTION);
        // git names a folder in place of the untracked files in it.
        let is_in_it = |own: &PathBuf| own.starts_with(path);
        let source = self.source.path.strip_prefix(&self.repo.root).unwrap_or(&self.source.path);
        self.reserved.covers(path)
            || [source.to_owned(), constitution]
                .iter()
                .any(|own| is_in_it(own) && holds_nothing_else(&self.repo.root, path, own))
    }

    /// Those of the source's files that `commit` has.
    pub(crate) fn tracked_source(&self, commit: &CommitId) -> Result<Vec<PathBuf>> {
        crate::project::tracked_files(&self.repo, &self.source, commit)
    }
}

/// Whether each folder on the way from `outer` to `inner` holds nothing but the next.
fn holds_nothing_else(root: &Path, outer: &Path, inner: &Path) -> bool {
    let mut folders = inner.ancestors().skip(1).take_while(|folder| folder.starts_with(outer));
    folders.all(|folder| {
        wreck_it_host::files::children(&root.join(folder)).is_ok_and(|all| all.len() == 1)
    })
}
