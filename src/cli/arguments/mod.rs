//! The command line, as typed.

mod query;
mod reconcile;
mod shared;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

pub use self::query::{Count, Judge, RowHistory, Show};
pub use self::reconcile::Reconcile;
pub use self::shared::*;
use crate::auth::{Cloud, Method};
use crate::model::{Mode, text};
use crate::workspace::DEFAULT_BUDGET;

const VARIABLES: &str = "\
Environment variables:
  DVDELTA_TOKEN       A bearer token to use instead of signing in
  DVDELTA_CONNECTION  A Dataverse connection string
  DVDELTA_SECRET      A client secret, or a PFX file's password
  DVDELTA_HOME        One folder for settings, sessions and caches
  DVDELTA_LOG         A file for the diagnostic log, as with --log
  DVDELTA_THEME       dark or light, where the terminal does not say
  NO_COLOR            No colours

Exit codes: 0 success, 1 failure, 2 wrong usage, 3 the delta link is dead, 4 a check did not hold";

/// See what Dataverse change tracking really sends, and why. It only ever reads.
#[derive(Debug, Parser)]
#[command(name = "dvdelta", bin_name = "dvdelta", version,  after_help = VARIABLES, max_term_width = 110)]
pub struct Arguments {
    /// A saved session to open in the explorer
    #[arg(value_parser = path)]
    pub file: Option<PathBuf>,
    /// Add a diagnostic log to this file. It holds no secret and no row's value
    #[arg(long, global = true, value_name = "FILE", value_parser = path, display_order = 900)]
    pub log: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Open the explorer on a built-in, simulated environment
    Demo {
        /// Run only the simulated service, and print its URL and token
        #[arg(long)]
        serve: bool,
    },
    /// Sign in to an environment and save it as a profile
    Login(Login),
    /// Forget saved sign-ins
    Logout {
        /// Only those for this address or profile
        #[arg(long, value_name = "URL")]
        env: Option<String>,
    },
    /// List saved profiles, or discover the environments of a tenant
    Environments(Environments),
    /// List an environment's tables (entities), and whether each is tracked
    Tables {
        #[command(flatten)]
        env: Env,
        #[command(flatten)]
        format: Format,
    },
    /// List a table's columns (fields)
    Columns {
        /// Its logical, schema, Web API or display name
        table: String,
        #[command(flatten)]
        env: Env,
        #[command(flatten)]
        format: Format,
    },
    /// Start tracking tables: create the session or add to it, and read every row
    Baseline(Baseline),
    /// Follow tables from now, without reading them first
    Record(Record),
    /// Fetch the changes since the last fetch
    Fetch {
        #[command(flatten)]
        target: Fetching,
        /// A note to keep with the fetch, such as what you just did
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        /// Keep fetching at this interval, such as 30s or 5m
        #[arg(long, value_name = "INTERVAL", value_parser = text::interval)]
        watch: Option<Duration>,
        #[command(flatten)]
        filter: Where,
        /// Keep fetching until a new change matches, and exit with 4 if none does in this time, such as 60s
        #[arg(long, value_name = "TIME", value_parser = text::interval)]
        wait: Option<Duration>,
        /// The most requests a day that a watch may send. It asks quiet tables less often to stay within that
        #[arg(long, value_name = "N", default_value_t = DEFAULT_BUDGET, value_parser = budget)]
        budget: u32,
        #[command(flatten)]
        output: Output,
    },
    /// Read the whole table again, to find what the feed missed or to replace a dead link
    Resync {
        #[command(flatten)]
        target: Fetching,
        /// Stop fetching these columns, in the tables that no longer have them
        #[arg(long, value_name = "LIST")]
        drop: Option<String>,
        /// Give up a link that the service keeps refusing without saying that it has expired
        #[arg(long)]
        replace_link: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Print a saved fetch, or the changes that match a filter (offline)
    Show(Show),
    /// Count changes or rows by one or more fields (offline)
    Count(Count),
    /// Say whether one row was sent, and when (offline)
    History(RowHistory),
    /// Move columns between compared and ignored, and judge every fetch again (offline)
    Judge(Judge),
    /// Say who causes the traffic, what it sets off, and what to do (offline)
    Insights {
        #[command(flatten)]
        trackers: Trackers,
        /// Only this fetch [default: all]
        #[arg(long, value_name = "N")]
        fetch: Option<u32>,
        #[command(flatten)]
        filter: Where,
        #[arg(long, value_enum, default_value_t, ignore_case = true)]
        format: InsightsFormat,
    },
    /// Ask which steps and flows listen to the tables and what ran meanwhile, and save the answers
    Causes {
        #[command(flatten)]
        trackers: Trackers,
        #[command(flatten)]
        env: Env,
        #[arg(long, value_enum, default_value_t, ignore_case = true)]
        format: InsightsFormat,
    },
    /// Attach saved Service Bus or webhook messages to their rows (offline)
    Events {
        /// Files or folders of RemoteExecutionContext JSON
        #[arg(required = true, value_name = "PATH", value_parser = path)]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        session: SessionFile,
    },
    /// Write changes or a snapshot to a .csv, .xlsx or .jsonl file, or a report to .html (offline)
    Export(Export),
    /// Compare a table with another system's copy, and explain each mismatch (offline)
    Reconcile(Reconcile),
    /// Print a shell's completion script
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub enum InsightsFormat {
    #[default]
    Text,
    Json,
}

#[derive(Debug, Args)]
pub struct Login {
    #[command(flatten)]
    pub env: Env,
    /// How to sign in [default: the profile's, else browser]
    #[arg(long, value_enum, ignore_case = true)]
    pub method: Option<Method>,
    /// The name to save the profile under
    #[arg(long)]
    pub name: Option<String>,
    /// The tenant's id or domain [default: the one that the environment names]
    #[arg(long)]
    pub tenant: Option<String>,
    /// Your app registration [default: Microsoft's sample id, which is meant for development]
    #[arg(long, value_name = "ID")]
    pub client_id: Option<String>,
    /// A PEM or PFX file, for the certificate method
    #[arg(long, value_name = "FILE", value_parser = path)]
    pub certificate: Option<PathBuf>,
    /// Keep the client secret or PFX password on this machine, encrypted
    #[arg(long)]
    pub save_secret: bool,
}

#[derive(Debug, Args)]
pub struct Environments {
    /// Sign in and ask Global Discovery
    #[arg(long)]
    pub discover: bool,
    /// The cloud to ask [default: commercial]
    #[arg(long, value_enum, requires = "discover", ignore_case = true)]
    pub cloud: Option<Cloud>,
    /// A customer's tenant, where you are a guest [default: your own]
    #[arg(long, requires = "discover")]
    pub tenant: Option<String>,
    /// How to sign in [default: browser]
    #[arg(long, value_enum, requires = "discover", ignore_case = true)]
    pub method: Option<Method>,
    /// Your app registration [default: Microsoft's sample id]
    #[arg(long, value_name = "ID", requires = "discover")]
    pub client_id: Option<String>,
    /// Sign in afresh, to list another account's environments
    #[arg(long, requires = "discover")]
    pub choose_account: bool,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Debug, Args)]
pub struct Baseline {
    /// Logical, schema, Web API or display names, or patterns such as 'msdyn_*'. A delta link names its own table
    #[arg(value_name = "TABLE", required_unless_present = "from_token")]
    pub tables: Vec<String>,
    #[command(flatten)]
    pub session: SessionFile,
    #[command(flatten)]
    pub env: Env,
    #[command(flatten)]
    pub choice: ColumnChoice,
    /// How to learn of changes
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub mode: Mode,
    /// Read no rows, and start from someone's delta link, $deltatoken or DataToken
    #[arg(long, value_name = "TOKEN_OR_LINK")]
    pub from_token: Option<String>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Debug, Args)]
pub struct ColumnChoice {
    /// The columns to compare, such as name,fax or a pasted $select [default: all]
    #[arg(long, value_name = "LIST")]
    pub columns: Option<String>,
    /// Fetch every column. With --columns, the others are ignored, and explain unchanged rows
    #[arg(long)]
    pub all_columns: bool,
    /// Columns to fetch and show without comparing them
    #[arg(long, value_name = "LIST")]
    pub ignore: Option<String>,
    /// Rows a page [default: as many as suit the columns]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=5000))]
    pub page_size: Option<u32>,
}

impl ColumnChoice {
    /// Whether it names columns, which only one table can have.
    pub fn is_given(&self) -> bool {
        self.columns.is_some() || self.ignore.is_some()
    }
}

#[derive(Debug, Args)]
pub struct Record {
    /// Names, or patterns such as 'msdyn_*' [default: the business tables]
    #[arg(value_name = "TABLE")]
    pub tables: Vec<String>,
    #[command(flatten)]
    pub session: SessionFile,
    #[command(flatten)]
    pub env: Env,
    /// Tables or patterns to leave out, or to stop recording
    #[arg(long, value_name = "LIST")]
    pub except: Vec<String>,
    /// Read this row and those it looks up first, so that its next write shows a diff: its address, or its id or name
    #[arg(long = "row", value_name = "ROW")]
    pub rows: Vec<String>,
    /// Then read the earlier rows, side by side. Fetches can go on meanwhile
    #[arg(long)]
    pub fill: bool,
    #[command(flatten)]
    pub choice: ColumnChoice,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Debug, Args)]
pub struct Export {
    #[command(flatten)]
    pub trackers: Trackers,
    /// The file to write. Its extension gives the format
    #[arg(long, value_name = "PATH", value_parser = path)]
    pub out: PathBuf,
    #[command(flatten)]
    pub filter: Where,
    #[command(flatten)]
    pub extent: Extent,
    /// In a report, replace values, names and ids with stand-ins
    #[arg(long)]
    pub without_data: bool,
    /// Replace the file if it exists
    #[arg(long)]
    pub force: bool,
}

fn budget(typed: &str) -> Result<u32, &'static str> {
    let digits = typed.trim().replace([',', '_', ' '], "");
    digits.parse().ok().filter(|budget| *budget > 0).ok_or("give a number of requests a day, such as 20000")
}
