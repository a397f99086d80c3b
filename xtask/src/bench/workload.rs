//! Backlogs to run, and the least time in which each can be run.

#[derive(Clone, Debug)]
pub(super) struct Job {
    pub(super) id: String,
    /// How long its agent sleeps. No tool is told.
    pub(super) seconds: f64,
    /// Positions of earlier jobs.
    pub(super) needs: Vec<usize>,
    /// The file that its agent adds a line to.
    pub(super) file: String,
}

#[derive(Clone, Debug)]
pub(super) struct Workload {
    pub(super) jobs: Vec<Job>,
    pub(super) check_seconds: f64,
    pub(super) at_once: usize,
}

impl Job {
    fn new(prefix: &str, number: usize, seconds: f64, needs: Vec<usize>) -> Self {
        let id = format!("{prefix}{number:05}");
        Self { file: id.clone(), id, seconds, needs }
    }

    /// What the scripted agent looks for in its prompt.
    pub(super) fn description(&self) -> String {
        format!("Do JOB:{}:{:.3}:{} now", self.id, self.seconds, self.file)
    }
}

impl Workload {
    /// Each task depends on up to three earlier ones. Times are log-normal around one second, cut
    /// to between 0.2 and 6.
    pub(super) fn random_graph(seed: u64, tasks: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let job = |number: usize| {
            let normal = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
            let count = random.usize(..=3);
            let mut needs = random.choose_multiple(0..number, count);
            needs.sort_unstable();
            Job::new("t", number, normal.exp().clamp(0.2, 6.0), needs)
        };
        Self { jobs: (0..tasks).map(job).collect(), check_seconds: 0.5, at_once: 8 }
    }

    /// Instant tasks, each after the last.
    pub(super) fn chain(prefix: &str, tasks: usize) -> Self {
        let job =
            |number: usize| Job::new(prefix, number, 0.0, Vec::from_iter(number.checked_sub(1)));
        Self { jobs: (0..tasks).map(job).collect(), check_seconds: 0.0, at_once: 1 }
    }

    pub(super) fn instant(mut self) -> Self {
        self.jobs.iter_mut().for_each(|job| job.seconds = 0.0);
        Self { check_seconds: 0.0, ..self }
    }

    /// Has the tasks take turns at a fixed number of files, so that the repository does not grow.
    pub(super) fn over_files(mut self, files: usize) -> Self {
        self.jobs
            .iter_mut()
            .enumerate()
            .for_each(|(number, job)| job.file = format!("f{}", number % files));
        self
    }

    /// The longest chain, or all the work shared evenly, whichever is longer. Each task counts its
    /// agent and its check.
    pub(super) fn lower_bound(&self) -> f64 {
        let mut ends: Vec<f64> = Vec::new();
        for job in &self.jobs {
            let start = job.needs.iter().map(|&needed| ends[needed]).fold(0.0, f64::max);
            ends.push(start + job.seconds + self.check_seconds);
        }
        let work: f64 = self.jobs.iter().map(|job| job.seconds + self.check_seconds).sum();
        ends.into_iter().fold(work / self.at_once as f64, f64::max)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bound_is_the_longer_of_chain_and_shared_work() {
        let jobs = vec![
            Job::new("t", 0, 1.0, vec![]),
            Job::new("t", 1, 2.0, vec![0]),
            Job::new("t", 2, 1.5, vec![]),
        ];
        let bound =
            |at_once| Workload { jobs: jobs.clone(), check_seconds: 0.5, at_once }.lower_bound();
        assert_eq!((bound(1), bound(8)), (6.0, 4.0));
    }
}
