//! Whatever can wake an operator has its entry in the runbook.

use crate::repository::{openapi, read, template};

fn assert_entry(name: &str) {
    let runbook = read("docs/runbook.md");
    let (_, rest) = (runbook.split_once(&format!("\n### {name}\n")))
        .unwrap_or_else(|| panic!("docs/runbook.md has no entry for {name}"));
    let entry = rest.split("\n#").next().unwrap();
    for part in ["**Do:**", "**Closes itself:**"] {
        assert!(entry.contains(part), "the entry for {name} lacks {part}");
    }
}

#[test]
fn every_kind_of_incident_has_an_entry() {
    let api = openapi();
    for kind in api["components"]["schemas"]["IncidentKind"]["enum"].as_array().unwrap() {
        assert_entry(kind.as_str().unwrap());
    }
}

#[test]
fn every_alarm_has_an_entry() {
    let template = template();
    let resources = template["Resources"].as_hash().unwrap().iter();
    let alarms: Vec<_> =
        resources.filter(|(_, it)| it["Type"].as_str() == Some("AWS::CloudWatch::Alarm")).collect();
    assert!(!alarms.is_empty());
    for (name, _) in alarms {
        assert_entry(name.as_str().unwrap());
    }
}
