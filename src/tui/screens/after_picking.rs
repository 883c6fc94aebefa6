//! The steps from a choice in the table picker to what is to be started.

use std::sync::Arc;

use itertools::Itertools;

use super::access::Access;
use super::starting::{self, Sizes, Wanted, Way};
use super::{baselines, columns};
use crate::dataverse::{PastedLink, PastedToken};
use crate::model::{Mode, Table, Tracking};
use crate::recording::NamedTable;
use crate::tracking::Plan;
use crate::tui::kit::{Choice, Menu, Outcome, Ui};

pub enum Picked {
    One(Table, Option<PastedToken>),
    Several(Vec<Table>),
    Link(Table, PastedLink, PastedToken),
    Record { chosen: Vec<Table>, are_ticked: bool },
}

/// What the picker knew of the environment when the choice was made.
pub struct Known {
    pub tables: Arc<[Table]>,
    pub sizes: Option<Arc<Sizes>>,
}

pub async fn go_on<T>(
    ui: &Ui,
    access: &Access,
    picked: Picked,
    known: Known,
    then: &impl AsyncFn(Wanted) -> Outcome<T>,
) -> Outcome<T> {
    // Unboxed, each branch would hold a copy of all that follows, which overflows the stack.
    let then = |wanted| Box::pin(then(wanted));
    let way = match &picked {
        Picked::One(table, None) => {
            starting::choose_way(ui, access, std::slice::from_ref(table), known.sizes.as_deref()).await?
        }
        Picked::Several(tables) => starting::choose_way(ui, access, tables, known.sizes.as_deref()).await?,
        _ => Way::Baseline,
    };
    match (picked, way) {
        (Picked::Record { chosen, are_ticked }, _) => {
            then(starting::choose_recording(ui, known.tables, chosen, are_ticked).await?).await
        }
        (Picked::One(table, _), Way::Record { fill }) => {
            let record = async |selection| {
                let named = NamedTable { table: table.clone(), selection: Some(selection), page_size: None };
                then(Wanted::recording_of(Arc::clone(&known.tables), vec![named], fill)).await
            };
            columns::pick(ui, baselines::selection(ui, access, &table).await?, false, record).await
        }
        (Picked::Several(tables), Way::Record { fill }) => {
            then(Wanted::recording_of(
                known.tables,
                tables.into_iter().map(NamedTable::with_every_column).collect(),
                fill,
            ))
            .await
        }
        (Picked::One(table, token), Way::Baseline) => {
            let mode = if table.tracking == Tracking::On { Mode::Tracking } else { other_mode(ui, &[&table]).await? };
            let token = token.filter(|_| mode == Mode::Tracking);
            let selection = baselines::selection(ui, access, &table).await?;
            // Refuses a mode that the table cannot have, before any column is picked in vain.
            Plan::new(&selection, mode, None)?;
            let plan =
                async |selection| then(Wanted::Baselines(vec![Plan::new(&selection, mode, token.clone())?])).await;
            columns::pick(ui, selection, token.is_none(), plan).await
        }
        (Picked::Several(tables), Way::Baseline) => {
            let untracked = tables.iter().filter(|table| table.tracking != Tracking::On).collect_vec();
            let mode = if untracked.is_empty() { Mode::Tracking } else { other_mode(ui, &untracked).await? };
            then(Wanted::Baselines(baselines::plan_all_columns(ui, access, &tables, mode).await?)).await
        }
        (Picked::Link(table, link, token), _) => {
            let columns = baselines::selection(ui, access, &table).await?.all_columns();
            let selection = Plan::columns_of_link(&link, table, columns)?;
            then(Wanted::Baselines(vec![Plan::new(&selection, Mode::Tracking, Some(token))?])).await
        }
    }
}

async fn other_mode(ui: &Ui, untracked: &[&Table]) -> Outcome<Mode> {
    let choices = [
        Choice::new("Compare: read the whole table on each fetch", Mode::Compare)
            .noting("Sees every difference, deletions too. Each fetch takes as long as the baseline."),
        Choice::new("Poll modifiedon", Mode::Modifiedon)
            .noting("Quick, but it cannot see deletions, or rows whose modifiedon was set back."),
    ];
    let names = untracked.iter().map(|table| &table.display_name).join(", ");
    let advice = untracked.iter().find_map(|table| table.tracking_advice()).unwrap_or_default();
    ui.choose(Menu::new(format!("Change tracking is off for {names}"), advice, choices)).await
}
