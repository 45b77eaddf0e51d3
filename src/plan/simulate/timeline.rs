//! What a recorded node run was doing at each moment, as far as its requests show.

use crate::model::{Micros, Request};
use crate::results::{Step, span};

/// The time that was lost to the provider's failures, or to the meter's pacing, is in none of these.
pub enum Piece<'a> {
    /// With no request in flight, from and to.
    Local(Micros, Micros),
    Send(&'a Request),
    /// With a request in flight.
    Remote(Micros),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Edge {
    /// With the request's place in its step.
    Sent(usize),
    LossBegins,
    Answered,
    LossEnds,
}

fn edges(step: &Step) -> Vec<(Micros, Edge)> {
    let mut edges = Vec::new();
    for (place, request) in step.requests.iter().enumerate() {
        let (sent, answered) = span(request);
        let setback = step.setback(place);
        let held = (sent - request.start.held, sent);
        for (from, to) in setback.into_iter().chain([held]) {
            if from < to {
                edges.extend([(from, Edge::LossBegins), (to, Edge::LossEnds)]);
            }
        }
        if setback.is_none() {
            edges.extend([(sent, Edge::Sent(place)), (answered, Edge::Answered)]);
        }
    }
    edges.sort_unstable();
    edges
}

/// `None` if a recording answered a request and has no latency.
pub fn pieces<'a>(step: &Step<'a>) -> Option<Vec<Piece<'a>>> {
    let mut pieces = Vec::new();
    let mut in_flight = 0;
    let mut losses = 0;
    let mut since = step.start;
    for (time, edge) in edges(step) {
        // A reply is still read for a while after its node has ended.
        let now = time.min(step.end).max(since);
        if now > since && in_flight > 0 {
            pieces.push(Piece::Remote(now - since));
        } else if now > since && losses == 0 {
            pieces.push(Piece::Local(since, now));
        }
        since = now;
        match edge {
            Edge::Sent(place) => {
                let request = step.requests[place];
                in_flight += 1;
                pieces.push(Piece::Send(request));
                if let Some(replayed) = &request.start.replayed {
                    let (sent, answered) = span(request);
                    pieces.push(Piece::Remote(replayed.latency? - (answered - sent)));
                }
            }
            Edge::Answered => in_flight -= 1,
            Edge::LossBegins => losses += 1,
            Edge::LossEnds => losses -= 1,
        }
    }
    if step.end > since {
        pieces.push(Piece::Local(since, step.end));
    }
    Some(pieces)
}
