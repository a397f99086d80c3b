//! Works out which source is meant, and where its record is kept.

use std::path::Path;
use std::sync::Arc;

use wreck_it_core::{Config, Problem, Runtime, text};
use wreck_it_host::git::{Repo, StateBranch};
use wreck_it_host::process::quote;
use wreck_it_host::{Error, files};
use wreck_it_store::{Choice, DEFAULT_FILE, Source, StateDir, config};

use super::Project;
use crate::sharing::Sharing;

const STATE_BRANCH: &str = "wreck-it-state";
const STATE_ROOT: &str = ".wreck-it";

impl Project {
    /// With no file chosen it is the configuration's, or `tasks.json`, or the one plan that is there.
    /// If its record is on the state branch, that is fetched.
    pub async fn open(work_dir: &Path, choice: Choice) -> Result<Self, Problem> {
        Self::open_with(work_dir, choice, |dir| Ok(config::load(dir)?)).await
    }

    pub(crate) async fn open_with(
        work_dir: &Path,
        mut choice: Choice,
        load_config: impl FnOnce(&Path) -> Result<Config, Problem>,
    ) -> Result<Self, Problem> {
        let work_dir =
            work_dir.canonicalize().ok().filter(|dir| dir.is_dir()).ok_or_else(|| {
                Problem::new(format!("{} is not a folder", work_dir.display()), "Check --work-dir.")
            })?;
        let config = choice
            .ralph
            .iter()
            .try_fold(load_config(&work_dir)?, |config, name| config.for_ralph(name))?;
        choice.task_file = choice.task_file.or_else(|| config.task_file.clone());
        let source = Source::chosen(&work_dir, &choice);
        let git = match Repo::discover(&work_dir).await {
            Ok(repo) => {
                let state = StateDir::new(&repo, &source);
                Ok((Arc::new(repo), state))
            }
            Err(Error::Problem(problem)) => Err(problem),
            Err(error) => return Err(error.into()),
        };
        let (herald, sharing, staleness, secrets) = Default::default();
        let mut project =
            Self { herald, config, work_dir, source, choice, sharing, staleness, git, secrets };
        if project.git.is_ok() {
            project.look_on_state_branch().await?;
        }
        Ok(project)
    }

    pub fn state_branch(&self) -> Result<StateBranch, Problem> {
        let name = self.choice.state_branch.as_ref().or(self.config.state_branch.as_ref());
        let root = self.config.state_root.as_deref().unwrap_or(Path::new(STATE_ROOT));
        let dir = files::resolve(&self.work_dir.join(root).join("state"));
        Ok(StateBranch::new(
            self.repository()?,
            name.map_or(STATE_BRANCH, String::as_str).to_owned(),
            dir,
        )?)
    }

    /// Has the record kept on the state branch, as it must be in CI and for work that is done elsewhere.
    pub async fn share(&mut self) -> Result<(), Problem> {
        if self.sharing.is_some() {
            return Ok(());
        }
        let (branch, repo) = (self.state_branch()?, self.repository()?);
        let remote = branch.remote().await?;
        self.staleness = branch.pull(&remote).await.err().map(Problem::from);
        config::refuse_earlier_file(&branch.dir, &format!(".wreck-it.toml on {}", branch.name))?;
        if self.is_missing_from_checkout()
            && (self.choice.may_be_new || branch.has(self.file()).await?)
        {
            self.source = self.source_on(&branch);
        }
        let state = StateDir::shared(&repo, &self.source, &branch.dir);
        self.sharing = Some(Sharing::new(branch, remote, &self.config, &self.source, &state)?);
        self.git = Ok((repo, state));
        Ok(())
    }

    /// Whether the task file is neither in the checkout nor on the state branch.
    pub async fn lacks_task_file(&self) -> Result<bool, Problem> {
        Ok(self.is_missing_from_checkout() && !self.state_branch()?.has(self.file()).await?)
    }

    /// Whether the task file is the state branch's.
    pub fn has_tasks_from_state_branch(&self) -> bool {
        self.state_branch().is_ok_and(|branch| self.source.path.starts_with(branch.dir))
    }

    /// Puts a task file on the state branch.
    pub async fn seed(&mut self, text: &str) -> Result<(), Problem> {
        let branch = self.state_branch()?;
        files::create_ignored_dir(&branch.dir)?;
        files::write(&branch.dir.join(self.file()), text)?;
        let was_shared = self.sharing.take().is_some();
        self.look_on_state_branch().await?;
        if was_shared {
            self.share().await?;
        }
        Ok(())
    }

    /// An old or unpushed copy of the task file would look like an edit, and undo others' finished tasks.
    pub(crate) async fn refuse_stale_source(&self) -> Result<(), Problem> {
        let Some(sharing) = self.sharing.as_ref().filter(|it| !it.has_source) else {
            return Ok(());
        };
        let repo = self.repository()?;
        let Some((branch, head)) = repo.current_branch().await?.zip(repo.resolve("HEAD").await?)
        else {
            return Ok(());
        };
        if !self.peek()?.has_overruled_journal() {
            return Ok(());
        }
        let Some(theirs) = repo.fetch_branch(&sharing.remote, &branch).await? else {
            return Ok(());
        };
        let (reserved, tracked) =
            (self.reserved()?, super::tracked_files(&repo, &self.source, &head)?);
        let edited =
            Repo::edited_among(&repo.root, &Vec::from_iter(tracked.iter().map(AsRef::as_ref)))
                .await?;
        if edited.is_empty()
            && !repo.changes(&head, &theirs)?.iter().any(|change| reserved.covers(&change.path))
        {
            return Ok(());
        }
        Err(Problem::new(
            format!(
                "{} is not as it is on {}/{branch}, which the shared state goes by",
                self.source.name, sharing.remote
            ),
            "Pull, or commit and push your edits, and then try again.",
        ))
    }

    /// A source that has ever been run from the state branch has its history there.
    async fn look_on_state_branch(&mut self) -> Result<(), Problem> {
        let (branch, repo) = (self.state_branch()?, self.repository()?);
        let is_on_it = self.is_missing_from_checkout() && branch.has(self.file()).await?;
        let source = if is_on_it { self.source_on(&branch) } else { self.source.clone() };
        let journal = StateDir::shared(&repo, &source, &branch.dir).journal();
        let is_wanted = self.choice.state_branch.is_some()
            || self.config.runtime.is_some_and(|it| it != Runtime::Local);
        if is_wanted && branch.remote().await.is_ok()
            || branch.has(journal.strip_prefix(&branch.dir).unwrap_or(&journal)).await?
        {
            return self.share().await;
        }
        if is_on_it {
            if !source.path.exists() {
                branch.pull(&branch.remote().await?).await?;
            }
            self.git = Ok((Arc::clone(&repo), StateDir::new(&repo, &source)));
            self.source = source;
        }
        Ok(())
    }

    /// Where a task file is missing, the way on depends on what else is around.
    pub(super) fn with_better_advice(&self, problem: Problem) -> Problem {
        if !problem.message.starts_with(wreck_it_store::NO_TASK_FILE) {
            return problem;
        }
        let root = self.git().map_or(&self.work_dir, |(repo, _)| &repo.root);
        let mut above = self.work_dir.ancestors().skip(1).take_while(|dir| dir.starts_with(root));
        let ralphs = text::list(self.config.ralphs.iter().map(|ralph| &ralph.name), 9);
        let fix = if let Some(dir) = above.find(|dir| dir.join(self.file()).exists()) {
            format!(
                "There is one in {0}. Run from there, or add `--work-dir {0}`.",
                quote(&dir.to_string_lossy())
            )
        } else if let Some(file) = &self.choice.task_file {
            format!(
                "Check the name, or run `wreck-it init --output {}` to create it.",
                quote(&file.to_string_lossy())
            )
        } else if !ralphs.is_empty() {
            format!("Name a ralph with --ralph: {ralphs}.")
        } else {
            problem.fix
        };
        Problem::new(problem.message, fix)
    }

    fn file(&self) -> &Path {
        self.choice.task_file.as_deref().unwrap_or(Path::new(DEFAULT_FILE))
    }

    fn is_missing_from_checkout(&self) -> bool {
        let is_plain =
            self.file().components().all(|part| matches!(part, std::path::Component::Normal(_)));
        is_plain && !files::occupied(&self.work_dir.join(self.file()))
    }

    fn source_on(&self, branch: &StateBranch) -> Source {
        Source::at(&branch.dir, self.file(), self.choice.tag.clone(), self.choice.may_be_new)
    }
}
