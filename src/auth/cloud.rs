//! Microsoft's five clouds and the hosts that belong to each.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Cloud {
    #[default]
    Commercial,
    Gcc,
    GccHigh,
    Dod,
    China,
}

impl Cloud {
    pub const ALL: [Self; 5] = [Self::Commercial, Self::Gcc, Self::GccHigh, Self::Dod, Self::China];

    pub fn label(self) -> &'static str {
        match self {
            Self::Commercial => "Commercial",
            Self::Gcc => "US Government (GCC)",
            Self::GccHigh => "US Government (GCC High)",
            Self::Dod => "US Government (DoD)",
            Self::China => "China",
        }
    }

    /// The cloud whose environments end in `suffix`, such as `crm4.dynamics.com`.
    pub(super) fn of_suffix(suffix: &str) -> Option<Self> {
        match suffix.strip_prefix("crm")?.split_once('.')? {
            ("9", "dynamics.com") => Some(Self::Gcc),
            (region, "dynamics.com") if region.bytes().all(|byte| byte.is_ascii_digit()) => Some(Self::Commercial),
            ("", "microsoftdynamics.us") => Some(Self::GccHigh),
            ("", "appsplatform.us") => Some(Self::Dod),
            ("", "dynamics.cn") => Some(Self::China),
            _ => None,
        }
    }

    /// Where this cloud's users sign in: the usual origin, then its aliases.
    pub fn authorities(self) -> &'static [&'static str] {
        match self {
            Self::Commercial | Self::Gcc => &["https://login.microsoftonline.com", "https://login.windows.net"],
            Self::GccHigh | Self::Dod => &["https://login.microsoftonline.us"],
            Self::China => &["https://login.partner.microsoftonline.cn", "https://login.chinacloudapi.cn"],
        }
    }

    pub fn discovery_origin(self) -> &'static str {
        match self {
            Self::Commercial => "https://globaldisco.crm.dynamics.com",
            Self::Gcc => "https://globaldisco.crm9.dynamics.com",
            Self::GccHigh => "https://globaldisco.crm.microsoftdynamics.us",
            Self::Dod => "https://globaldisco.crm.appsplatform.us",
            Self::China => "https://globaldisco.crm.dynamics.cn",
        }
    }
}
