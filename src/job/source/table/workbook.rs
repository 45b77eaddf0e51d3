//! A sheet of an Excel or OpenDocument workbook, read as the CSV that it would be saved as.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use calamine::{Data, Range, Reader, SheetVisible, Sheets, open_workbook_auto};

use super::grid::{self, FIRST_ROWS, Record};
use super::line::{Position, Problem, Take};

fn text(cell: &Data) -> String {
    match cell {
        // A spreadsheet shows 15 digits, so that 0.1 + 0.2 is 0.3.
        Data::Float(number) => format!("{number:.14e}")
            .parse()
            .unwrap_or(*number)
            .to_string(),
        Data::DateTime(moment) => {
            let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
            let date = format!("{year:04}-{month:02}-{day:02}");
            let time = format!("{hour:02}:{minute:02}:{second:02}");
            match moment.as_f64() {
                ..1.0 => time,
                days if days.fract() == 0.0 => date,
                _ => format!("{date} {time}"),
            }
        }
        other => other.to_string().replace("\r\n", "\n"),
    }
}

fn records(sheet: &Range<Data>) -> impl Iterator<Item = Record> {
    let first = sheet.start().map_or(1, |(row, _)| row as usize + 1);
    let record = |(cells, number): (&[Data], usize)| Record {
        position: Position::Row(number),
        cells: cells.iter().map(text).collect(),
    };
    sheet
        .rows()
        .zip(first..)
        .map(record)
        .filter(|record| record.filled() > 0)
}

fn filled_sheets(
    mut book: Sheets<BufReader<File>>,
) -> Result<Vec<(String, Range<Data>)>, calamine::Error> {
    let mut sheets = Vec::new();
    for sheet in book.sheets_metadata().to_vec() {
        if sheet.visible == SheetVisible::Visible && sheet.typ == calamine::SheetType::WorkSheet {
            let cells = book.worksheet_range(&sheet.name)?;
            sheets.extend((!cells.is_empty()).then_some((sheet.name, cells)));
        }
    }
    Ok(sheets)
}

pub fn read(path: &Path, wanted: &[&str], take: Take) -> Result<(), Problem> {
    let mut sheets = open_workbook_auto(path)
        .and_then(filled_sheets)
        .map_err(|error| {
            Problem::whole(format!(
                "it is an archive, or a workbook that cannot be read: {error}"
            ))
        })?;
    let names = |sheet: &Range<Data>| {
        records(sheet)
            .take(FIRST_ROWS)
            .map(|row| row.names(wanted))
            .max()
    };
    let most = sheets.iter().map(|(_, sheet)| names(sheet)).max().flatten();
    sheets.retain(|(_, sheet)| names(sheet) == most);
    match &sheets[..] {
        [] => Err(Problem::whole("it is empty")),
        [(_, sheet)] => grid::read(records(sheet).map(Ok), wanted, take),
        [(one, _), (other, _), ..] => Err(Problem::whole(format!(
            "the sheets `{one}` and `{other}` could both hold the rows. Hide one, or save the other alone"
        ))),
    }
}
