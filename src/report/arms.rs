//! An arm as `check` shows it: each router's truth table, and a diagram.

use serde::Serialize;

use super::formats::document::Document;
use crate::graph::arm::{Arm, Schedule};

const MOST_CASES: usize = 200;

/// What `check` prints of one arm.
#[derive(Serialize)]
pub struct ArmView {
    name: String,
    description: String,
    schedule: Schedule,
    routers: Vec<Router>,
    mermaid: String,
}

#[derive(Serialize)]
struct Router {
    node: String,
    fields: Vec<String>,
    cases: Vec<Case>,
}

#[derive(Serialize)]
struct Case {
    /// One for each field.
    values: Vec<String>,
    /// From 1.
    rows: Vec<usize>,
    to: Vec<String>,
}

impl ArmView {
    pub fn new(arm: &Arm) -> Self {
        let router = |name: &str| {
            let (graph, node) = arm.graph.find(name)?;
            let table = node.table()?;
            let cases = table.truth_table().iter().map(|case| Case {
                values: case.values.clone(),
                rows: case.rows.iter().map(|row| row + 1).collect(),
                to: graph.target_names(&table.targets(&case.rows)),
            });
            let fields = table.fields().into_iter().map(str::to_owned).collect();
            Some(Router {
                node: name.to_owned(),
                fields,
                cases: cases.collect(),
            })
        };
        Self {
            name: arm.name.clone(),
            description: arm.description.clone(),
            schedule: arm.schedule,
            routers: arm
                .graph
                .all_nodes()
                .iter()
                .filter_map(|node| router(&node.name))
                .collect(),
            mermaid: arm.mermaid(),
        }
    }
}

pub fn arms(views: &[ArmView], differences: &[String]) -> Document {
    let mut doc = Document::default();
    for arm in views {
        doc.heading(format!("{} is valid", arm.name));
        doc.paragraph(
            format!("{} It runs as a {}.", arm.description, arm.schedule.name()).trim_start(),
        );
        for router in &arm.routers {
            doc.paragraph(format!("Routes of {}:", router.node));
            let rows = router.cases.iter().take(MOST_CASES).map(|case| {
                let rows: Vec<_> = case.rows.iter().map(usize::to_string).collect();
                case.values
                    .iter()
                    .cloned()
                    .chain([rows.join(", "), case.to.join(", ")])
            });
            doc.table(
                router
                    .fields
                    .iter()
                    .map(String::as_str)
                    .chain(["row", "to"]),
                rows,
            );
            if router.cases.len() > MOST_CASES {
                doc.paragraph(format!(
                    "--format json lists all {} cases.",
                    router.cases.len()
                ));
            }
        }
        doc.code("mermaid", &arm.mermaid);
    }
    if views.len() > 1 {
        doc.heading(if differences.is_empty() {
            "The arms do not differ"
        } else {
            "How the arms differ"
        });
        doc.list(differences, usize::MAX);
    }
    doc
}
