//! The Connect screen's saved profiles and its form.

use std::collections::HashMap;

use crossterm::event::{KeyCode, KeyEvent};
use itertools::Itertools;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use secrecy::{ExposeSecret, SecretString};

use crate::auth::{ConnectionString, Method, Profile, SAMPLE_CLIENT_ID, Settings};
use crate::dataverse::Saving;
use crate::model::text;
use crate::problem::Problem;
use crate::tui::kit::{Canvas, Cursor, Field, Motion, Pane, Target, cell, cell_width, wrapped};
use crate::tui::screens::paths::typed_path;

const LABEL_WIDTH: u16 = 16;
const INPUTS: Pane = Pane("inputs");
const SECRET_ADVICE: &str = "It is kept only until dvdelta exits, unless you tick the next line.";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Input {
    Environment,
    Method,
    ClientId,
    Certificate,
    Secret,
    SaveSecret,
    Tenant,
    Name,
}

#[derive(Default)]
pub struct Form {
    settings: Settings,
    fields: HashMap<Input, Field>,
    saving: Saving,
    /// An index into [`Method::ALL`].
    method: usize,
    /// Whether anything but the environment was set, so that a saved profile for it no longer applies.
    customised: bool,
    /// Over the profiles, and then the inputs.
    position: usize,
    profile_cursor: Cursor,
}

impl Form {
    pub fn new(settings: Settings) -> Self {
        let fields = HashMap::from([(Input::ClientId, Field::suggesting(SAMPLE_CLIENT_ID))]);
        Self { settings, fields, ..Self::default() }
    }

    fn inputs(&self) -> Vec<Input> {
        use Input::*;
        let by_method: &[Input] = match self.method() {
            crate::auth::Method::AzureCli => &[],
            crate::auth::Method::ClientSecret => &[ClientId, Secret, SaveSecret],
            crate::auth::Method::Certificate => &[ClientId, Certificate, Secret, SaveSecret],
            _ => &[ClientId],
        };
        [&[Environment, Method], by_method, &[Tenant, Name]].concat()
    }

    fn input(&self) -> Option<Input> {
        self.inputs().get(self.position.checked_sub(self.settings.profiles.len())?).copied()
    }

    fn typed(&self, input: Input) -> &str {
        self.fields.get(&input).map_or("", Field::text)
    }

    fn text(&self, input: Input) -> Option<String> {
        Some(crate::model::names::tidy(self.typed(input)).to_owned()).filter(|text| !text.is_empty())
    }

    pub fn method(&self) -> Method {
        Method::ALL[self.method]
    }

    pub fn address(&self) -> &str {
        self.typed(Input::Environment)
    }

    pub fn tenant(&self) -> Option<String> {
        self.text(Input::Tenant)
    }

    pub fn client_id(&self) -> String {
        self.text(Input::ClientId).unwrap_or_else(|| SAMPLE_CLIENT_ID.to_owned())
    }

    pub fn selected_profile(&self) -> Option<&Profile> {
        self.settings.profiles.get(self.position)
    }

    pub fn field(&mut self) -> &mut Field {
        let input = self.input().unwrap_or(Input::Environment);
        self.fields.entry(input).or_default()
    }

    pub fn set_address(&mut self, address: &str) {
        self.fields.insert(Input::Environment, Field::with(address));
        self.position = self.settings.profiles.len();
    }

    pub fn fill(&mut self, profile: &Profile, secret: Option<&SecretString>) {
        let certificate = profile.certificate.as_ref().map(|path| path.display().to_string());
        for (input, text) in [
            (Input::ClientId, Some(profile.client_id.as_str())),
            (Input::Certificate, certificate.as_deref()),
            (Input::Secret, secret.map(ExposeSecret::expose_secret)),
            (Input::Tenant, profile.tenant.as_deref()),
            (Input::Name, Some(&profile.name)),
        ] {
            self.fields.insert(input, Field::with(text.unwrap_or_default()));
        }
        self.set_address(profile.environment.origin());
        self.method = Method::ALL.iter().position(|method| *method == profile.method).unwrap_or(0);
        self.customised = true;
        self.saving = Saving::default();
    }

    pub fn edit_profile(&mut self, profile: &Profile) {
        self.fill(profile, None);
        self.saving.replace_profile = true;
    }

    pub fn saving(&self) -> Saving {
        self.saving
    }

    pub fn is_saved(&self, profile: &Profile) -> bool {
        self.settings.profiles.contains(profile)
    }

    /// The profile that the screen stands for, and its secret if one was typed.
    pub fn answer(&self) -> Result<(Profile, Option<SecretString>), Problem> {
        if let Some(profile) = self.selected_profile() {
            return Ok((profile.clone(), None));
        }
        if self.address().trim().is_empty() {
            return Err(Problem::new("No environment was given.", "Type its address, or press F3 to list yours."));
        }
        let found = self.settings.find(self.address())?;
        if !self.customised {
            return Ok((found, None));
        }
        let certificate = self.text(Input::Certificate).filter(|_| self.method() == Method::Certificate);
        let profile = Profile {
            name: self.text(Input::Name).unwrap_or(found.name),
            method: self.method(),
            account: None,
            tenant: self.tenant(),
            client_id: self.client_id(),
            certificate: certificate.as_deref().map(typed_path).transpose()?,
            environment: found.environment,
        };
        let secret = self.typed(Input::Secret);
        Ok((profile, (!secret.is_empty() && self.inputs().contains(&Input::Secret)).then(|| secret.into())))
    }

    pub fn go(&mut self, motion: Motion) {
        let mut cursor = Cursor::default();
        cursor.index = self.position;
        cursor.go(motion, self.settings.profiles.len() + self.inputs().len());
        self.position = cursor.index;
    }

    pub fn press(&mut self, key: KeyEvent) {
        match (key.code, self.input()) {
            (KeyCode::Tab, _) => self.go(Motion::By(1)),
            (KeyCode::BackTab, _) => self.go(Motion::By(-1)),
            (KeyCode::Left | KeyCode::Right | KeyCode::Char(' '), Some(Input::Method)) => {
                let step = if key.code == KeyCode::Left { Method::ALL.len() - 1 } else { 1 };
                self.method = (self.method + step) % Method::ALL.len();
                self.customised = true;
            }
            (KeyCode::Left | KeyCode::Right | KeyCode::Char(' '), Some(Input::SaveSecret)) => {
                self.saving.secret = !self.saving.secret;
            }
            _ => self.edit(|field| field.press(key)),
        }
    }

    /// With no text field selected, text goes to the environment's field.
    pub fn edit(&mut self, change: impl FnOnce(&mut Field)) {
        if matches!(self.input(), None | Some(Input::Method | Input::SaveSecret)) {
            self.position = self.settings.profiles.len();
        }
        self.customised |= self.input() != Some(Input::Environment);
        let name = self.typed(Input::Name).to_owned();
        change(self.field());
        // Typing a saved profile's name is asking to replace it.
        self.saving.replace_profile |= self.typed(Input::Name) != name;
    }

    fn describe(&self, input: Input) -> (&'static str, &'static str, &'static str) {
        match input {
            Input::Environment => (
                "Environment",
                "contoso.crm4.dynamics.com",
                "Its address, any link from its app, a Web API URL, or a connection string.",
            ),
            Input::Method => (
                "Method",
                "",
                "← and → change it. The browser suits most people, and many tenants block the device code.",
            ),
            Input::ClientId => (
                "Client id",
                "",
                "Microsoft's sample id is meant for development. For regular use, register your own app: \
                 docs/sign-in.md has the steps.",
            ),
            Input::Certificate => (
                "Certificate",
                "path of a .pfx or .pem file",
                "A PFX file, or a PEM file with the certificate and its private key.",
            ),
            Input::Secret if self.method() == Method::Certificate => ("Password", "only for a PFX file", SECRET_ADVICE),
            Input::Secret => ("Client secret", "the secret's Value, not its ID", SECRET_ADVICE),
            Input::SaveSecret => (
                "",
                "",
                "Space ticks it. The secret is then saved encrypted, under a key in the system's credential store.",
            ),
            Input::Tenant => (
                "Tenant",
                "found from the environment",
                "Rarely needed. To list a customer's environments as a guest, enter their domain and press F3.",
            ),
            Input::Name => {
                ("Profile name", "optional", "What this sign-in is saved as. Commands accept it after --env.")
            }
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas<'_, '_>, area: Rect) {
        let theme = canvas.theme;
        let inputs = self.inputs();
        let profiles = &self.settings.profiles;
        let list_height = if profiles.is_empty() { 0 } else { profiles.len().min(8) as u16 + 2 };
        let heights = [Constraint::Max(list_height), Constraint::Min(inputs.len() as u16 + 6)];
        let [saved, form] = Layout::vertical(heights).areas(area);
        if !profiles.is_empty() {
            let on_profile = self.position < profiles.len();
            let list = canvas.panel(saved, "Saved profiles", on_profile);
            let name_width = cell_width(profiles.iter().map(|profile| profile.name.as_str()), 8, 28);
            let row = |profile: &Profile| {
                let about = [
                    Some(profile.environment.short_name()),
                    Some(profile.method.label().into()),
                    profile.account.clone(),
                ];
                let about = text::clip(&about.into_iter().flatten().join(" · "), list.width.into());
                Line::from(vec![cell(&profile.name, name_width + 2, Style::new()), Span::styled(about, theme.muted())])
            };
            self.profile_cursor.index = self.position;
            canvas.focus = (!on_profile).then_some(INPUTS);
            canvas.list(list, &mut self.profile_cursor, profiles.len(), None, |index| row(&profiles[index]));
        }

        let title = if profiles.is_empty() { "Connect" } else { "Connect to another environment" };
        let mut inside =
            canvas.panel(form, title, self.input().is_some()).inner(Margin::new(0, u16::from(form.height > 14)));
        for (offset, input) in inputs.into_iter().enumerate() {
            let line = Canvas::take_line(&mut inside);
            let focused = self.input() == Some(input);
            let [label_area, value] =
                Layout::horizontal([Constraint::Length(LABEL_WIDTH), Constraint::Fill(1)]).areas(line);
            let (label, placeholder, _) = self.describe(input);
            let field = self.fields.get(&input).cloned().unwrap_or_default();
            let label = format!("{} {label}", if focused { "▸" } else { " " });
            canvas.line(label_area, Span::styled(label, if focused { theme.accent() } else { Style::new() }));
            canvas.target(line, Target::Row(None, profiles.len() + offset));
            match input {
                Input::Method => canvas.line(value, format!("‹ {} ›", self.method().label())),
                Input::SaveSecret => {
                    let tick = if self.saving.secret { 'x' } else { ' ' };
                    canvas.line(value, format!("[{tick}] Save the secret on this machine"));
                }
                Input::Secret => field.draw_masked(canvas, value, placeholder, focused),
                Input::Environment if ConnectionString::looks_like(field.text()) => {
                    field.draw_masked(canvas, value, "", focused)
                }
                _ => field.draw(canvas, value, placeholder, focused),
            }
            if input == Input::ClientId && field.text() == SAMPLE_CLIENT_ID {
                let after = Rect { x: value.x + 38, width: value.width.saturating_sub(38), ..value };
                let note = if after.width >= 43 {
                    "Microsoft's sample id, meant for development"
                } else {
                    "sample, for development"
                };
                canvas.line(after, Span::styled(note, theme.warning()));
            }
        }
        Canvas::take_line(&mut inside);
        let advice = self
            .input()
            .map_or("Enter signs in with the selected profile. For another environment, type its address.", |input| {
                self.describe(input).2
            });
        canvas.frame.render_widget(wrapped(advice).style(theme.muted()), inside.inner(Margin::new(2, 0)));
    }
}
