//! Laying the flags over an experiment's file, and filling in every default.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::arms::Listing;
use super::error::{Error, flag, invalid};
use super::file::{CheckerFile, CorpusFile, ExperimentFile, JudgeFile, OfflineFile};
use super::options::Options;
use super::tasks::{self, TaskSources};
use super::values::{Caps, GlobList, Limit, Margin, MaxCost, ModelName, Repeat, Tokens};
use super::variants::Variants;
use super::vary::Vary;
use super::{agents, checker, limits, prices, recipe, rounds, rows, sandbox};
use crate::config::{Source, portable_path};
use crate::graph::arm::{Arm, Work};
use crate::job::table::sample;
use crate::model::{
    AgentSettings, Budget, CorpusSettings, JudgeSettings, OfflineSettings, Row, RowSettings,
    SandboxSettings, Settings, Shard, TapeSettings,
};

/// Far more than anyone could pay or wait for, and few enough to plan at once.
const MAX_TRIALS: usize = 100_000;
const BEHAVIOUR_TIMEOUT: Duration = Duration::from_secs(1800);

/// An experiment that has passed every check that needs no tool and no corpus.
#[derive(Clone, Debug)]
pub struct Experiment {
    pub(crate) settings: Settings,
    /// `None` is the built-in corpus.
    pub(crate) corpus: Option<PathBuf>,
    /// Sorted by id. Empty where the items are files.
    pub(crate) rows: Arc<[Row]>,
    pub(crate) tasks: Option<TaskSources>,
    /// What `[agents.judge]` says of a check's requests, so that they are prepared for too.
    pub(crate) judge: Option<AgentSettings>,
    /// The name of the dataset's file or the corpus's folder.
    pub(crate) job: Option<String>,
    pub(crate) sandbox: SandboxSettings,
    /// The folder of its file.
    pub(crate) base: PathBuf,
    pub(crate) budget: Budget,
    pub(crate) shard: Option<Shard>,
    /// What is odd about its file, but no error.
    pub(crate) warnings: Vec<String>,
}

pub fn resolve(path: Option<&Path>, options: &Options) -> Result<Experiment, Error> {
    let path = path.map(locate).transpose()?;
    let mut file = path.as_deref().map(read).transpose()?.unwrap_or_default();
    let base = path
        .as_deref()
        .and_then(Path::parent)
        .unwrap_or(Path::new(""));
    let corpus = file.corpus.take().unwrap_or_default();
    let mut options = options.clone();
    if file.offline.as_ref().and_then(|offline| offline.rehearse) == Some(true) {
        options.model.get_or_insert("offline".into());
    }
    let options = &options;

    let beside = |path: &String| {
        base.join(".")
            .join(portable_path(path))
            .components()
            .collect()
    };
    let root: Option<PathBuf> = options.corpus.clone().or(corpus.root.as_ref().map(beside));
    let rows_file = options.rows.clone().or(corpus.rows.as_ref().map(beside));

    let tapes = tapes(&file, options, corpus.logged_step.is_some(), beside)?;
    let listing = Listing::new(file.arms.take(), base, &options.arms, rows_file.is_some())?;
    let variants = Variants {
        vary: &Vary::new(file.vary.take().unwrap_or_default(), &options.vary)?,
        load: &|index, params| listing.load(index, params),
        table_of: &|agent| agents::table_of(&file, agent).to_owned(),
    };
    let candidates = variants.of(listing.load_all()?, 1)?;
    let arms: Vec<_> = candidates.iter().map(|candidate| &candidate.arm).collect();
    let mut corpus_settings = corpus_settings(&corpus, options)?;
    tasks::set_up(&mut corpus_settings, &corpus, base)?;
    corpus_settings
        .ignore
        .extend(pattern_for(rows_file.as_deref(), root.as_deref()));
    let data = Data {
        path: rows_file.as_deref(),
        corpus: &corpus,
        corpus_settings: &corpus_settings,
        base,
    };
    let (row_settings, [rows, left_out]) = data.load(&file, options, &arms)?;
    let task = row_settings
        .as_ref()
        .and_then(|settings| settings.task.as_ref());
    let sources = task.zip(data.path).map(|(task, file)| {
        TaskSources::new(task, &corpus_settings, [&rows, &left_out], base, file)
    });
    let sources = sources.transpose()?;
    if (rows_file.is_none() || sources.is_some())
        && arms
            .iter()
            .any(|arm| matches!(arm.source, crate::model::ArmSource::Worker(_)))
    {
        return invalid(
            "a worker answers rows that share a workspace. For files or tasks, use a `program`",
        );
    }
    if sources.is_some() && root.is_some() {
        return invalid("tasks have workspaces of their own. Leave out --corpus");
    }
    let answers = rows_file
        .iter()
        .cloned()
        .chain(tapes.replay.iter().map(PathBuf::from));
    let answers = answers.chain(sources.iter().flat_map(TaskSources::answers));
    let sandbox = sandbox::resolve(
        file.sandbox.take().unwrap_or_default(),
        options.no_sandbox,
        base,
        answers,
    )?;
    let agents = agents::resolve(&file, options, &candidates)?;
    let mut warnings = agents::check_unused(&file, &candidates)?;
    warnings.extend(agents::idle_flag(options, &candidates));
    let judge = judge(&mut file, &corpus, options, &arms, rows_file.is_some())?;
    let of_check = judge.agent.as_ref();
    let declared_judge = of_check.and_then(|agent| agents::declared_for_check(&file, agent));
    let mut prices = prices::resolve(file.prices.unwrap_or_default())?;
    if let Some(path) = &options.prices {
        prices.extend(prices::read_prices(path)?);
    }
    let caps = Some(options.caps.clone()).filter(|caps| !caps.is_empty());
    let caps = flag("--cap", caps, Caps::new)?;
    let repeat = flag("--repeat", options.repeat, Repeat::new)?;
    let timeout = flag("--timeout", options.timeout, Limit::new)?;
    let has_row_shards = options.shard.is_some() && rows_file.is_some();
    if options.goal.is_some() || options.until_decided || has_row_shards {
        warnings.extend(rounds::check_arms(&arms)?);
    }
    let origins = candidates
        .iter()
        .map(|candidate| candidate.origin)
        .collect();
    let repeat = repeat
        .or(file.repeat)
        .map_or(if rows_file.is_some() { 1 } else { 3 }, |repeat| repeat.0);
    let shard = shard(options, repeat, rows_file.as_ref().map(|_| rows.len()))?;
    let shards = shard.map_or(1, |shard| shard.count);
    let limits = limits::resolve(file.limits.unwrap_or_default())?;
    let mut settings = Settings {
        arms: candidates
            .into_iter()
            .map(|candidate| candidate.stored(sources.is_some()))
            .collect(),
        caps: caps.or(file.caps).map_or(vec![2], |caps| caps.0),
        repeat,
        timeout: timeout.or(file.timeout).map(|limit| limit.0.into()),
        corpus: corpus_settings,
        rows: row_settings,
        judge,
        agents,
        prices,
        offline: offline(file.offline.unwrap_or_default(), options)?,
        patience: file.patience.map(|span| span.0.into()),
        tapes,
        limits: limits
            .into_iter()
            .map(|(model, limits)| (model, limits.share(shards)))
            .collect(),
        rounds: None,
        item_shards: shard
            .filter(|_| rows_file.is_some())
            .map(|shard| shard.count),
    };
    let recipe = |settings: &Settings| recipe::write(path.as_deref(), &listing, options, settings);
    rounds::apply(&mut settings, options, &rows, recipe, origins)?;
    check_size(&settings)?;
    warnings.extend(limits::unused(&settings));
    let is_unscored = settings
        .rows
        .as_ref()
        .is_some_and(|rows| rows.scoring.is_none());
    if is_unscored && !settings.judge.cost_only {
        let why = "Nothing will score the answers, so the run cannot say whether an arm is as \
                   good. Set `[judge] expect`, `check`, `rubric` or `compare` in an experiment.";
        warnings.push(why.into());
    }
    let in_file = limits_of(file.max_tokens, file.max_cost);
    let mut agents = settings.agents.values().chain(&settings.judge.agent);
    let by_default = Budget {
        has_default: Some(agents.any(|agent| agent.model != crate::model::Model::Offline)),
        ..Budget::default()
    };

    Ok(Experiment {
        job: rows_file
            .as_ref()
            .or(root.as_ref())
            .and_then(|path| last_name(path)),
        corpus: root,
        sandbox,
        base: base.join("."),
        tasks: sources,
        judge: declared_judge,
        rows: rows.into(),
        budget: budget(options.max_tokens, options.max_cost)?
            .or(in_file)
            .or(by_default)
            .scaled(1.0 / f64::from(shards)),
        shard,
        settings,
        warnings,
    })
}

fn last_name(path: &Path) -> Option<String> {
    Some(
        path.canonicalize()
            .ok()?
            .file_name()?
            .to_string_lossy()
            .into_owned(),
    )
}

/// `beside` makes a path of the experiment's file start from its folder.
fn tapes(
    file: &ExperimentFile,
    options: &Options,
    is_logged: bool,
    beside: impl Fn(&String) -> PathBuf,
) -> Result<TapeSettings, Error> {
    let of_file = file.replay.iter().flatten().map(beside);
    let sources: Vec<_> = match &options.replay[..] {
        [] => of_file.collect(),
        // A log's replies are the baseline, which would otherwise be asked again, and paid for.
        given if is_logged => of_file.chain(given.iter().cloned()).collect(),
        given => given.to_vec(),
    };
    if sources.is_empty() && options.on_miss.is_some() {
        return invalid("--on-miss says what a replay does. Add --replay RUN");
    }
    let absolute = |path: &PathBuf| match path.canonicalize() {
        Ok(path) => Ok(path.to_string_lossy().into_owned()),
        Err(why) => invalid(format!(
            "cannot replay {}: {why}. Name a run folder or a tape",
            path.display()
        )),
    };
    let distinct: indexmap::IndexSet<_> = sources.iter().map(absolute).collect::<Result<_, _>>()?;
    Ok(TapeSettings {
        record: !options.no_record && file.record.unwrap_or(true),
        replay: distinct.into_iter().collect(),
        on_miss: options.on_miss.or(file.on_miss).unwrap_or_default(),
    })
}

/// Where the rows come from, if there are any.
struct Data<'a> {
    path: Option<&'a Path>,
    corpus: &'a CorpusFile,
    corpus_settings: &'a CorpusSettings,
    /// The experiment's folder.
    base: &'a Path,
}

impl Data<'_> {
    /// Gives the rows that the run takes, and those that a sample leaves out.
    fn load(
        &self,
        file: &ExperimentFile,
        options: &Options,
        arms: &[&Arm],
    ) -> Result<(Option<RowSettings>, [Vec<Row>; 2]), Error> {
        let unset = JudgeFile::default();
        let judge = file.judge.as_ref().unwrap_or(&unset);
        let size = options.sample.or(self.corpus.sample.map(u32::from));
        let Some(path) = self.path else {
            rows::refuse_without(self.corpus, judge, size)?;
            tasks::columns(self.corpus_settings, None)?;
            return Ok((None, Default::default()));
        };
        let settings = rows::settings(self.corpus, judge, self.base)?;
        if settings.task.is_some() {
            tasks::check_arms(arms)?;
        }
        let columns = tasks::columns(self.corpus_settings, Some(&settings))?;
        if size == Some(0) {
            return invalid("--sample needs at least one row");
        }
        let size = size.map(|size| size as usize);
        // The hidden tests of the tasks that a sample leaves out must be known, to stay hidden.
        let while_reading = size.filter(|_| settings.task.is_none());
        let id = self.corpus.id.as_deref();
        let mut rows = rows::load(path, id, &settings, arms, columns, while_reading)?;
        let left_out = size.map_or(Vec::new(), |size| sample(&mut rows, size));
        Ok((Some(settings), [rows, left_out]))
    }
}

/// Keeps a dataset that lies in the tree out of the workspaces, since it holds the answers.
fn pattern_for(rows: Option<&Path>, root: Option<&Path>) -> Option<String> {
    let file = rows?.canonicalize().ok()?;
    let below = file.strip_prefix(root?.canonicalize().ok()?).ok()?;
    Some(format!("/{}", globset::escape(below.to_str()?)))
}

/// A folder stands for the `experiment.toml` in it.
fn locate(path: &Path) -> Result<PathBuf, Error> {
    match path.join("experiment.toml") {
        inside if inside.exists() => Ok(inside),
        _ if path.is_dir() => invalid(format!(
            "{} holds no experiment.toml. To measure its files, name it with --corpus",
            path.display()
        )),
        _ => Ok(path.to_owned()),
    }
}

/// Says so if the file is of another kind.
fn read(path: &Path) -> Result<ExperimentFile, Error> {
    let unreadable = |why: &str| Error::Unreadable(path.to_owned(), why.to_owned());
    let source = Source::read(path).map_err(|why| unreadable(&why))?;
    let is_named_toml = path
        .extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("toml"));
    source
        .parse()
        .map_err(|complaint| match source.parse::<toml::Table>() {
            Ok(table) if table.contains_key("nodes") => {
                unreadable("it is an arm. Name it with --arm")
            }
            Err(_) if !is_named_toml => unreadable(
                "it is not TOML. If the shell expanded a glob to this name, put the glob in quotes",
            ),
            _ => complaint.into(),
        })
}

fn globs(list: &Option<GlobList>) -> Vec<String> {
    list.clone().map(|list| list.0).unwrap_or_default()
}

fn corpus_settings(file: &CorpusFile, options: &Options) -> Result<CorpusSettings, Error> {
    let given = |list: &[String]| GlobList::try_from(list.to_vec()).map_err(Error::Invalid);
    let items = Some(given(&options.items)?).filter(|items| !items.0.is_empty());
    Ok(CorpusSettings {
        items: items.or(file.items.clone()).map(|items| items.0),
        exclude: [globs(&file.exclude), given(&options.exclude)?.0].concat(),
        ignore: globs(&file.ignore),
        ..CorpusSettings::default()
    })
}

fn judge(
    file: &mut ExperimentFile,
    corpus: &CorpusFile,
    options: &Options,
    arms: &[&Arm],
    has_rows: bool,
) -> Result<JudgeSettings, Error> {
    let off = || CheckerFile {
        enabled: has_rows.then_some(false),
        ..CheckerFile::default()
    };
    let checker = checker::resolve(file.checker.take().unwrap_or_else(off))
        .map_err(|why| Error::Invalid(format!("[checker]: {why}")))?;
    let sweeps = |arm: &&Arm| {
        arm.graph
            .all_nodes()
            .iter()
            .any(|node| matches!(node.work, Work::Sweep))
    };
    if let Some(arm) = arms
        .iter()
        .copied()
        .find(sweeps)
        .filter(|_| checker.is_none())
    {
        return invalid(format!(
            "the arm {} has a sweep, but the checker is disabled. Name other arms, or enable it",
            arm.name
        ));
    }
    let agent = match &file.judge {
        Some(judge) if judge.has_model() => Some(agents::for_model_judge(file, options)?),
        Some(judge) if judge.check.is_some() => Some(agents::for_check(file, options)?),
        _ => None,
    };
    let judge = file.judge.take().unwrap_or_default();
    if has_rows && (checker.is_some() || judge.behaviour.is_some()) {
        return invalid(
            "a checker and `behaviour` judge files, but the items are rows. Use `[judge] check`",
        );
    }
    let margin = flag("--margin", options.margin, Margin::new)?;
    Ok(JudgeSettings {
        checker,
        behaviour: judge.behaviour.map(|command| command.0),
        behaviour_timeout: judge
            .behaviour_timeout
            .or(judge.check_timeout)
            .map_or(BEHAVIOUR_TIMEOUT, |limit| limit.0)
            .into(),
        allow_suppressions: !options.no_suppressions && judge.allow_suppressions != Some(false),
        // No file is a row's own, so none is another's either.
        may_change: if has_rows {
            vec!["**".into()]
        } else {
            globs(&corpus.may_change)
        },
        margin: margin.or(judge.margin).map(|margin| margin.0),
        agent,
        cost_only: judge.cost_only == Some(true),
    })
}

fn offline(file: OfflineFile, options: &Options) -> Result<OfflineSettings, Error> {
    let latency = options.offline_latency.or(file.latency.map(|span| span.0));
    let pace = options.offline_tokens_per_second.or(file.tokens_per_second);
    let price_as = flag("--price-as", options.price_as.as_deref(), str::parse)?.or(file.price_as);
    Ok(OfflineSettings {
        latency: latency.unwrap_or(Duration::from_millis(30)).into(),
        tokens_per_second: pace.unwrap_or(4000),
        price_as: price_as.map(|ModelName(model)| model),
    })
}

fn check_size(settings: &Settings) -> Result<(), Error> {
    let trials = settings.arms.len() * settings.caps.len() * settings.repeat as usize;
    if trials > MAX_TRIALS {
        return invalid(format!(
            "the arms, caps and repeats make {trials} trials, and the limit is {MAX_TRIALS}. \
             Use fewer; `routebench simulate` predicts other caps"
        ));
    }
    Ok(())
}

pub fn budget(tokens: Option<u64>, usd: Option<f64>) -> Result<Budget, Error> {
    Ok(limits_of(
        flag("--max-tokens", tokens, Tokens::new)?,
        flag("--max-cost", usd, MaxCost::new)?,
    ))
}

fn limits_of(tokens: Option<Tokens>, cost: Option<MaxCost>) -> Budget {
    Budget {
        tokens: tokens.map(|Tokens(tokens)| tokens),
        has_default: (cost == Some(MaxCost(None))).then_some(false),
        cost: cost.and_then(|MaxCost(cost)| cost),
    }
}

/// Rows are split by item, and files by repeat.
fn shard(options: &Options, blocks: u32, rows: Option<usize>) -> Result<Option<Shard>, Error> {
    match flag("--shard", options.shard, super::values::shard)? {
        Some(Shard { count, .. }) if rows.is_some_and(|rows| count as usize > rows) => invalid(
            format!("{count} shards need at least {count} rows. Use fewer shards"),
        ),
        Some(Shard { count, .. }) if rows.is_none() && count > blocks => invalid(format!(
            "{count} shards need at least {count} blocks, but there are {blocks}. Raise --repeat"
        )),
        shard => Ok(shard),
    }
}
