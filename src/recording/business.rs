//! Which tables a recording covers when none is named.

use std::collections::HashSet;

use crate::model::Table;

/// The platform's logs, jobs, caches and solution plumbing, which are written all day whatever users do.
/// `activitypointer` is here because it repeats the row of every activity.
const PLATFORM_NAMES: &str = "activitypointer asyncoperation attribute audit callbackregistration canvasapp \
    dependency dependencynode duplicaterecord elasticfileattachment entity expanderevent flowevent flowlog flowrun \
    flowsession invaliddependency mailbox mailboxstatistics mserp_financeandoperationsentity optionset organization \
    postregarding processsession processstage publisher recentlyused relationship report rollupjob rollupproperties \
    savedquery sitemap syncerror systemform traceassociation tracelog traceregarding userentityinstancedata \
    userentityuisettings usersettings webresource";
const PLATFORM_PREFIXES: &str = "appmodule bulkdelete flowmachine import msdyn_component msdyn_solution plugin \
    ribbon sdkmessage searchtelemetry solution subscription synapselink timezone workflow";

/// `components` are the tables whose rows the environment calls solution components.
pub fn is_business_table(table: &Table, components: &HashSet<String>) -> bool {
    let name = table.logical_name.as_str();
    // A publisher's own prefix may begin like one of the platform's.
    let has_prefix = |prefix: &str| name.strip_prefix(prefix).is_some_and(|rest| !rest.contains('_'));
    !(components.contains(name)
        || PLATFORM_NAMES.split(' ').any(|platform| platform == name)
        || PLATFORM_PREFIXES.split(' ').any(has_prefix))
}
