//! The Connect screen's saved profiles and its form.

use crossterm::event::{KeyCode, KeyEvent};
use itertools::Itertools;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use secrecy::{ExposeSecret, SecretString};

use super::typed_path;
use crate::auth::{ConnectionString, Environment, Method, Profile, SAMPLE_CLIENT_ID, Settings};
use crate::model::text;
use crate::problem::Problem;
use crate::tui::actions::Action;
use crate::tui::errands::Errand;
use crate::tui::widgets::{Canvas, Cursor, Field, Motion, Target, cell, cell_width, wrapped};

const LABEL_WIDTH: u16 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Input {
    Environment,
    Method,
    ClientId,
    Certificate,
    Secret,
    Tenant,
    Name,
}

#[derive(Default)]
pub struct Connect {
    pub settings: Settings,
    /// When signing in again in mid-session, the environment that it has to be.
    pub returning_to: Option<Environment>,
    /// What a new session does once signed in.
    pub errand: Option<Errand>,
    fields: [Field; 7],
    /// An index into [`Method::ALL`].
    method: usize,
    /// Whether anything but the environment was set, so that a saved profile for it no longer applies.
    customised: bool,
    /// Over the profiles, and then the inputs.
    position: usize,
    profile_cursor: Cursor,
}

impl Connect {
    pub fn new(settings: Settings, returning_to: Option<Environment>) -> Self {
        let mut connect = Self { settings, returning_to, ..Self::default() };
        connect.fields[Input::ClientId as usize] = Field::suggesting(SAMPLE_CLIENT_ID);
        connect
    }

    fn inputs(&self) -> Vec<Input> {
        use Input::*;
        let by_method: &[Input] = match self.method() {
            crate::auth::Method::AzureCli => &[],
            crate::auth::Method::ClientSecret => &[ClientId, Secret],
            crate::auth::Method::Certificate => &[ClientId, Certificate, Secret],
            _ => &[ClientId],
        };
        [&[Environment, Method], by_method, &[Tenant, Name]].concat()
    }

    fn input(&self) -> Option<Input> {
        self.inputs().get(self.position.checked_sub(self.settings.profiles.len())?).copied()
    }

    fn text(&self, input: Input) -> Option<String> {
        Some(crate::model::names::tidy(self.fields[input as usize].text()).to_owned()).filter(|text| !text.is_empty())
    }

    pub fn method(&self) -> Method {
        Method::ALL[self.method]
    }

    pub fn address(&self) -> &str {
        self.fields[Input::Environment as usize].text()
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
        &mut self.fields[input as usize]
    }

    pub fn set_address(&mut self, address: &str) {
        self.fields[Input::Environment as usize] = Field::with(address);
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
            self.fields[input as usize] = Field::with(text.unwrap_or_default());
        }
        self.set_address(profile.environment.origin());
        self.method = Method::ALL.iter().position(|method| *method == profile.method).unwrap_or(0);
        self.customised = true;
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
        let secret = self.fields[Input::Secret as usize].text();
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
                (self.method, self.customised) = ((self.method + step) % Method::ALL.len(), true);
            }
            _ => self.edit(|field| field.press(key)),
        }
    }

    /// With a profile or the method selected, text goes to the environment's field.
    pub fn edit(&mut self, change: impl FnOnce(&mut Field)) {
        if matches!(self.input(), None | Some(Input::Method)) {
            self.position = self.settings.profiles.len();
        }
        self.customised |= self.input() != Some(Input::Environment);
        change(self.field());
    }

    pub fn obstacle(&self, action: Action) -> Option<&'static str> {
        let needs_profile = matches!(action, Action::EditProfile | Action::SignOut);
        (needs_profile && self.selected_profile().is_none()).then_some("no saved profile is selected")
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
            Input::Secret if self.method() == Method::Certificate => (
                "Password",
                "only for a PFX file",
                "It is saved encrypted, under a key in the system's credential store.",
            ),
            Input::Secret => (
                "Client secret",
                "the secret's Value, not its ID",
                "It is saved encrypted, under a key in the system's credential store.",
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
        let (theme, inputs, profiles) = (canvas.theme, self.inputs(), &self.settings.profiles);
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
            canvas.list_with(list, &mut self.profile_cursor, profiles.len(), on_profile, Target::Row, |index| {
                row(&profiles[index])
            });
        }

        let title = if profiles.is_empty() { "Connect" } else { "Connect to another environment" };
        let mut inside =
            canvas.panel(form, title, self.input().is_some()).inner(Margin::new(0, u16::from(form.height > 14)));
        for (offset, input) in inputs.into_iter().enumerate() {
            let (line, focused) = (Canvas::take_line(&mut inside), self.input() == Some(input));
            let [label_area, value] =
                Layout::horizontal([Constraint::Length(LABEL_WIDTH), Constraint::Fill(1)]).areas(line);
            let ((label, placeholder, _), field) = (self.describe(input), &self.fields[input as usize]);
            let label = format!("{} {label}", if focused { "▸" } else { " " });
            canvas.line(label_area, Span::styled(label, if focused { theme.accent() } else { Style::new() }));
            canvas.target(line, Target::Row(profiles.len() + offset));
            match input {
                Input::Method => canvas.line(value, format!("‹ {} ›", self.method().label())),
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
