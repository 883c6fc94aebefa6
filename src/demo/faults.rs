//! Failures that can be scheduled for upcoming requests.

use tokio_util::sync::CancellationToken;

use super::traffic::Request;

#[derive(Clone, Debug)]
pub enum FaultKind {
    Status {
        status: u16,
        retry_after: Option<String>,
        body: String,
    },
    /// The connection is dropped with no answer.
    Reset,
    /// The request waits at the gate, and is then answered as usual.
    Stall(Gate),
    /// Half the body, under the whole body's `Content-Length` or as a chunked body that ends properly.
    CutShort {
        content_length: bool,
    },
    /// 200 with a proxy's sign-in page.
    Html,
    /// The request's bearer token stops being accepted, for good.
    TokenExpiry,
    /// The page's next link is the page's own URL.
    LoopingLink,
    /// The page's link is on this origin.
    ForeignLink(String),
    /// A page whose first text never ends.
    EndlessBody,
    /// A page with a value nested this many arrays deep.
    DeepNesting(usize),
}

/// A fault and its schedule: by default the next request for rows, once.
#[derive(Clone, Debug)]
pub struct Fault {
    kind: FaultKind,
    skip: usize,
    times: usize,
    matching: Option<String>,
}

impl Fault {
    pub fn new(kind: FaultKind) -> Self {
        Self { kind, skip: 0, times: 1, matching: None }
    }

    pub fn status(status: u16, body: &str) -> Self {
        Self::new(FaultKind::Status { status, retry_after: None, body: body.to_owned() })
    }

    /// 429, as the service protection limits send it.
    pub fn throttle(seconds: u32) -> Self {
        let message = "Number of requests exceeded the limit of 6000 over time window of 300 seconds.";
        let body = serde_json::json!({"error": {"code": "0x80072322", "message": message}}).to_string();
        Self::new(FaultKind::Status { status: 429, retry_after: Some(seconds.to_string()), body })
    }

    /// Begins at the `nth` upcoming request, counting from 1.
    pub fn on(self, nth: usize) -> Self {
        Self { skip: nth.saturating_sub(1), ..self }
    }

    pub fn times(self, times: usize) -> Self {
        Self { times, ..self }
    }

    pub fn always(self) -> Self {
        self.times(usize::MAX)
    }

    /// Counts and hits the requests whose path and query contain `text`, whether or not they ask for rows.
    pub fn matching(self, text: &str) -> Self {
        Self { matching: Some(text.to_owned()), ..self }
    }
}

/// Counts the request against every schedule, and returns the first fault that is due.
pub(super) fn due(faults: &mut Vec<Fault>, request: &Request) -> Option<FaultKind> {
    faults.retain(|fault| fault.times > 0);
    let mut due = None;
    for fault in faults {
        if !fault.matching.as_ref().map_or(request.table.is_some(), |text| request.target.contains(text)) {
            continue;
        }
        if fault.skip > 0 {
            fault.skip -= 1;
        } else if due.is_none() {
            fault.times -= 1;
            due = Some(fault.kind.clone());
        }
    }
    due
}

/// Holds stalled requests until it is released.
#[derive(Clone, Debug, Default)]
pub struct Gate {
    reached: CancellationToken,
    released: CancellationToken,
}

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn release(&self) {
        self.released.cancel();
    }

    /// Waits until a request has arrived at the gate.
    pub async fn reached(&self) {
        self.reached.cancelled().await;
    }

    pub(super) async fn hold(&self) {
        self.reached.cancel();
        self.released.cancelled().await;
    }
}
