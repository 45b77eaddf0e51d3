//! Each way to match, on replies as models write them.

use serde_json::{Value, json};

use super::*;

fn expecting(matching: Matching) -> Expectation {
    Expectation {
        column: "answer".into(),
        matching,
        first_option: None,
    }
}

#[track_caller]
fn assert_all(matching: Matching, expected: Option<bool>, cases: &[(&str, &str)]) {
    for (right, reply) in cases {
        assert_eq!(expecting(matching).fault_in(&json!(right)), None);
        let found = expecting(matching).is_right(reply, &json!(right));
        assert_eq!(found, expected, "{reply:?} for {right:?}");
    }
}

#[test]
fn exact_sets_aside_how_an_answer_is_written() {
    let right = [
        ("Malmo\u{308}", "MALMÖ"),
        ("Straße", "STRASSE"),
        ("New York", " new\u{a0} york\n"),
        ("returns", "** returns"),
        ("returns", "**\"Returns\".**"),
        ("returns", "`returns`"),
        ("it's", "it’s"),
        ("12", r"$\boxed{\text{12}}$"),
        ("(A)", "A"),
        ("*", "*"),
        ("72", "７２"),
        ("Half of 144.\n#### 72", "72"),
        (r"So it is $\boxed{\frac{1}{2}}$.", r"\frac{1}{2}"),
        (r#"["Mumbai", "Bombay"]"#, "Bombay"),
        ("['Mumbai', 'Bombay']", "mumbai"),
    ];
    assert_all(Matching::Exact, Some(true), &right);
    let wrong = [
        ("spam", "not spam"),
        ("A*", "A"),
        ("102", "10²"),
        ("5!", "5"),
        ("[1, 2]", "1"),
        ("-5", "5"),
        ("0.5", "5"),
    ];
    assert_all(Matching::Exact, Some(false), &wrong);
    assert_all(
        Matching::Exact,
        None,
        &[("Oslo", "The capital is Oslo."), ("Oslo", " ")],
    );
}

#[test]
fn contains_needs_whole_words() {
    let right = [
        ("New York", "In **new\nyork**, I think."),
        ("5", "It is 5."),
        ("东京", "首都是东京。"),
        ("C++", "Use C++17"),
    ];
    assert_all(Matching::Contains, Some(true), &right);
    let wrong = [
        ("no", "As far as I know."),
        ("valid", "It is invalid."),
        ("5", "It is 5.5"),
        ("500", "1,500"),
        ("A", "It is a C."),
    ];
    assert_all(Matching::Contains, Some(false), &wrong);
}

#[test]
fn the_last_number_is_read_whole() {
    let right = [
        ("1234.5", "it costs $1,234.50."),
        ("-7", "from 2 to –7 degrees"),
        ("-12", "a loss of -$12"),
        ("4", "pages 3-4"),
        ("0.5", "about .5"),
        ("6400", r"\boxed{6{,}400}"),
        ("1006400", r"$1\,006\,400$"),
        ("6400", "6\u{202f}400 bricks"),
        ("2300", "2,300kg"),
        ("100000", "₹1,00,000"),
        ("1500000", "1.5E6"),
        ("1500000", r"1.5 \times 10^{6}"),
        ("0.0015", "1.5×10⁻³"),
        ("1500000", "1.5 million"),
        ("2^10", "1,024"),
        (r"\frac{3}{4}", "0.75"),
        ("-0.75", r"-\frac{3}{4}"),
        ("2.5", "2½ cups"),
        ("2.5", r"2\frac{1}{2}"),
        ("25", "25 cm^2 of CO2"),
        ("25", "25 m²"),
        ("40525551530189762671", "40,525,551,530,189,762,671"),
        ("3 * 6 = 18\n#### 18", "**18.00**"),
    ];
    assert_all(Matching::Number, Some(true), &right);
    let wrong = [
        ("400", r"6{,}400"),
        ("4", "3/4"),
        ("6", "4e6"),
        ("2", "1/2"),
        ("40525551530189762671", "40525551530189762672"),
    ];
    assert_all(Matching::Number, Some(false), &wrong);
    let unread = [
        ("30", "at 3:30"),
        ("5", "3,5"),
        ("2", r"3\sqrt{2}"),
        ("2", "2π"),
        ("0", "1/0"),
        ("1", "1e999999999"),
        ("1", "none"),
    ];
    assert_all(Matching::Number, None, &unread);
}

#[test]
fn a_right_answer_that_would_be_misread_is_refused() {
    for cell in [
        "1,5",
        "1 234",
        "1.234.567",
        "(500)",
        "3 or 4",
        "12:30",
        "2 million",
        r"2\sqrt{3}",
        "many",
        "#DIV/0!",
        "Err:502",
        " ",
    ] {
        assert!(
            expecting(Matching::Number).fault_in(&json!(cell)).is_some(),
            "{cell}"
        );
    }
    for cell in [json!("#N/A"), json!([]), json!("[]"), Value::Null] {
        assert!(
            expecting(Matching::Exact).fault_in(&cell).is_some(),
            "{cell}"
        );
    }
    for (matching, cell) in [
        (Matching::Choice, "Paris"),
        (Matching::Choice, "2"),
        (Matching::Json, "{}"),
    ] {
        assert!(
            expecting(matching).fault_in(&json!(cell)).is_some(),
            "{cell}"
        );
    }
}

#[test]
fn a_mark_that_changes_a_word_is_no_decoration() {
    let changed = [
        ("toxic", "non-toxic"),
        ("spam", "not_spam"),
        ("5", "It is -5"),
        ("C", "C++"),
    ];
    assert_all(Matching::Contains, Some(false), &changed);
    assert_all(
        Matching::Contains,
        Some(true),
        &[("Paris", "a Paris-based firm"), ("spam", "_spam_")],
    );
    assert_all(
        Matching::Exact,
        Some(false),
        &[("__init__", "init"), ("5", "5!"), ("5!", "5")],
    );
    assert_all(Matching::Exact, Some(true), &[("yes", "Yes!")]);
}

#[test]
fn choice_takes_the_option_that_a_reply_settles_on() {
    let replies = [
        "c",
        "**(C)**",
        "C. Paris",
        "C) Paris\n\nIt lies on the Seine.",
        "A city on the Seine. The answer is C.",
        "The answer is (A). No, wait: the answer is (C) Paris.",
        "**Answer:** C",
        "ANSWER: c",
        "The correct answer is:\n\n**C. Paris**",
        r"So $\boxed{\text{C}}$",
        r#"{"answer": "C"}"#,
        "A. Rome: no.\nB. Bern: no.\nC. Paris: yes.\nSo option C is correct.",
        "None fits exactly, but the closest is (C).",
        "I would choose C, and I am sure.",
        "The answer is not A. It is C.",
        "The answer is (C) and (D). However, only (C) is listed.",
    ];
    assert_all(
        Matching::Choice,
        Some(true),
        &replies.map(|reply| ("(C)", reply)),
    );
    let undecided = [
        "A city on the Seine.",
        "The answer is A mixture of both.",
        "The answer is (A) or (B).",
        "A. Rome is large.\nB. Bern is small.",
    ];
    assert_all(Matching::Choice, None, &undecided.map(|reply| ("A", reply)));
    assert_eq!(choice::right_letter("2", Some(0)), Ok('C'));
    assert_eq!(choice::right_letter("2", Some(1)), Ok('B'));
}

#[test]
fn json_gives_credit_field_by_field() {
    let right = json!({ "name": "Ada", "age": 36, "tags": ["a"], "city": null });
    let reply =
        json!("Here:\n```json\n{\"age\": 36.0, \"name\": \"ada\", \"tags\": [], \"x\": 1}\n```");
    let (share, fields) = json::score(&reply, &right);
    assert_eq!(share, Some(0.5));
    assert_eq!(fields[1..3], [("age".into(), 1.0), ("tags".into(), 0.0)]);
    assert_eq!(json::score(&json!("no idea"), &right).0, None);
    assert_eq!(json::score(&json!([1, 2]), &json!("[1]")).0, Some(0.5));
    assert_eq!(json::score(&json!([]), &json!([])).0, Some(1.0));
}

#[test]
fn a_cell_of_squad_or_triviaqa_accepts_each_of_its_answers() {
    let answers = |matching, cell| expecting(matching).right_answers(&cell);
    assert_eq!(
        answers(
            Matching::Exact,
            json!({ "text": ["a", "b"], "answer_start": [1, 2] })
        ),
        ["a", "b"]
    );
    assert_eq!(
        answers(
            Matching::Exact,
            json!({ "Value": "a", "Aliases": ["b"], "type": "c" })
        ),
        ["a", "b"]
    );
    assert_eq!(
        answers(Matching::Exact, json!({ "city": "a" })),
        [r#"{"city":"a"}"#]
    );
    assert_eq!(answers(Matching::Json, json!([1, 2])), ["[1,2]"]);
}

#[test]
fn exact_takes_a_lists_own_text_and_any_spelling_of_a_float() {
    let is_right = |reply, cell| expecting(Matching::Exact).is_right(reply, &cell).unwrap();
    assert!(is_right("['a', 'b']", json!("['a', 'b']")));
    assert!(is_right("2.50", json!(2.5)));
    assert!(!is_right("2.6", json!(2.5)));
    assert!(!is_right("007", json!(7)));
    assert!(!is_right("no", json!("yes")));
}

#[test]
fn a_score_has_its_fields_and_shows_the_reply_in_which_no_answer_was_found() {
    let score = |matching, right: Value, state: Value| {
        let scoring = Scoring::Expect {
            column: "answer".into(),
            matching,
            first_option: None,
        };
        let scorer = Expectation::from_scoring(&scoring).unwrap();
        assert!(scorer.is_free());
        let answer = Answer {
            row: &crate::analysis::tests::staging::rows([json!({ "answer": right })])[0],
            state: state.as_object().unwrap(),
            field: "value",
            changes: &[],
            contents: &Default::default(),
            models: None,
            rival: crate::score::Rival::None,
        };
        scorer.score(&answer).unwrap()
    };
    let half = score(
        Matching::Json,
        json!({ "a": 1, "b": 2 }),
        json!({ "value": r#"{"a": 1}"# }),
    );
    assert_eq!(
        (half.value, half.fields),
        (Some(0.5), vec![("a".into(), 1.0), ("b".into(), 0.0)])
    );
    let none = score(
        Matching::Number,
        json!(3),
        json!({ "value": "", "reply": "I cannot say." }),
    );
    assert_eq!(
        (none.value, none.flaw, &*none.remark),
        (Some(0.0), Some(Flaw::NoAnswerFound), "I cannot say.")
    );
}

#[test]
fn number_keeps_a_sign_a_negative_power_and_a_scale() {
    let right = [
        ("0.25", "2^-2"),
        ("3000", "3 thousand"),
        ("2000000000", "2 billion"),
    ];
    assert_all(Matching::Number, Some(true), &right);
    assert_all(Matching::Number, Some(false), &[("5", "-5")]);
    assert_all(Matching::Number, None, &[("1", "0^-1")]);
    let fault = |right| expecting(Matching::Number).fault_in(&json!(right)).unwrap();
    assert!(fault("3,5").contains("decimal comma"));
    assert!(fault("10:30").contains("would misread"));
}

#[test]
fn json_matches_nested_values_as_it_does_fields() {
    let share = |given: &str, right| json::score(&json!(given), &json!({ "field": right })).0;
    assert_eq!(
        share(r#"{"field": ["PARIS"]}"#, json!(["Paris"])),
        Some(1.0)
    );
    assert_eq!(
        share(
            r#"{"field": {"city": "PARIS"}} and not {}"#,
            json!({ "city": "Paris" })
        ),
        Some(1.0)
    );
    assert_eq!(
        share(r#"{"field": {"city": "Rome"}}"#, json!({ "city": "Paris" })),
        Some(0.0)
    );
    // As floats, these two ids are equal.
    assert_eq!(
        share(
            r#"{"field": 9007199254740993}"#,
            json!(9_007_199_254_740_992_u64)
        ),
        Some(0.0)
    );
}

#[test]
fn a_letter_may_close_a_reply_or_give_its_reason_and_a_word_may_end_a_sentence() {
    let right = [
        ("C", "It fits only one, namely (C)"),
        ("A", "The answer is A because it is."),
        ("A", "The answer is A"),
    ];
    assert_all(Matching::Choice, Some(true), &right);
    assert_all(
        Matching::Contains,
        Some(true),
        &[("A", "a"), ("room", "In the room.5 came")],
    );
    assert_all(Matching::Exact, Some(false), &[("Paris", "not Paris then")]);
}
