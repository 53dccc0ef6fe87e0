//! Excel workbooks.

use std::{collections::HashMap, io::Cursor};

use anyhow::{Context, Result, anyhow, ensure};
use calamine::{
    Data, DataRef, Reader, SheetType, Sheets, Xls, XlsError, XlsOptions, open_workbook_auto_from_rs,
};
use wolfcheck_shared::sheet::{Cell, data_rows};
use zip::ZipArchive;

use crate::{
    budget::{Budget, CELL_BYTES},
    columns::ColumnFinder,
    table::{Origin, Table, number_cell},
};

const XLS_MARK: &[u8] = b"\xD0\xCF\x11\xE0";
const UNOPENED: &str = "This is not a workbook that can be opened. It may be damaged, or have a password";
pub(crate) const FAR_CELLS: &str = "Delete any cells far below the table or far to its right";
/// Reading takes three times a workbook's unpacked size in memory. Real ones unpack to far less than this.
const MOST_EXPANSION: u64 = 100;
const HARMLESS_BYTES: u64 = 64 << 20;

type Workbook<'a> = Sheets<Cursor<&'a [u8]>>;

/// A zip archive, as xlsx is, or the container of the older xls.
pub fn is_workbook(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(XLS_MARK)
}

pub struct Sheet {
    pub name: String,
    /// From A1. A row ends at its last cell with a value, so that one far cell costs little.
    cells: Vec<Vec<Cell>>,
    /// By row and column, from 0.
    hyperlinks: HashMap<(u32, u32), String>,
}

impl Sheet {
    /// The cells of each row that has any, and the number that Excel shows beside it.
    pub fn rows(&self) -> impl Iterator<Item = (Vec<String>, u32)> {
        let rows = self.cells.iter().zip(1..).filter(|(cells, _)| !cells.is_empty());
        rows.map(|(cells, number)| (cells.iter().map(Cell::to_string).collect(), number))
    }

    /// Where a cell leads, by its row's number and its place among that row's cells.
    pub fn hyperlink(&self, number: u32, cell: usize) -> Option<&String> {
        self.hyperlinks.get(&(number.checked_sub(1)?, cell as u32))
    }

    fn put(&mut self, (row, column): (usize, usize), value: Data, budget: &mut Budget) -> Result<()> {
        let cell = cell(value);
        if cell == Cell::default() {
            return Ok(());
        }
        let gap = row.saturating_sub(self.cells.len())
            + column.saturating_sub(self.cells.get(row).map_or(0, Vec::len));
        budget.spend(CELL_BYTES * gap as u64).map_err(|error| anyhow!("{error}. {FAR_CELLS}"))?;
        budget.spend_on_cell(&cell)?;
        self.cells.resize_with(self.cells.len().max(row + 1), Vec::new);
        let cells = &mut self.cells[row];
        cells.resize_with(cells.len().max(column + 1), Cell::default);
        cells[column] = cell;
        Ok(())
    }
}

/// Neither the unpacked workbook nor its cells may be larger than `max_bytes`.
pub fn sheets(bytes: &[u8], max_bytes: u64) -> Result<impl Iterator<Item = Result<Sheet>>> {
    let mut workbook = open(bytes, max_bytes)?;
    let worksheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let names: Vec<String> = worksheets.map(|sheet| sheet.name.clone()).collect();
    let mut budget = Budget::new(max_bytes);
    Ok(names.into_iter().map(move |name| read_sheet(&mut workbook, &name, &mut budget)))
}

fn open(bytes: &[u8], max_bytes: u64) -> Result<Workbook<'_>> {
    if bytes.starts_with(XLS_MARK) {
        // This reader fills the whole rectangle around the cells, and copies it.
        let mut options = XlsOptions::default();
        options.max_cells = (max_bytes / (4 * CELL_BYTES)) as usize;
        return Xls::new_with_options(Cursor::new(bytes), options).map(Sheets::Xls).map_err(
            |error| match error {
                XlsError::CellLimitExceeded { .. } => {
                    anyhow!("The workbook spans too many cells. {FAR_CELLS}")
                }
                _ => anyhow!(UNOPENED),
            },
        );
    }
    let (mut archive, mut budget) =
        (ZipArchive::new(Cursor::new(bytes)).context(UNOPENED)?, Budget::new(max_bytes));
    let mut unpacked = 0;
    for index in 0..archive.len() {
        let part = archive.by_index(index).context(UNOPENED)?;
        budget.allow(part.size())?;
        unpacked += budget.spend_on_stream(part)?;
        ensure!(
            unpacked <= HARMLESS_BYTES.max(MOST_EXPANSION * bytes.len() as u64),
            "Unpacked, it is over {MOST_EXPANSION} times as large as the file. Save it as CSV instead"
        );
    }
    open_workbook_auto_from_rs(Cursor::new(bytes)).context(UNOPENED)
}

fn read_sheet(workbook: &mut Workbook, name: &str, budget: &mut Budget) -> Result<Sheet> {
    let mut sheet = Sheet { name: name.to_owned(), cells: Vec::new(), hyperlinks: HashMap::new() };
    let damaged = || format!("The sheet {name:?} is damaged");
    let mut put = |cell: calamine::Cell<DataRef>| {
        let (row, column) = cell.get_position();
        sheet.put((row as usize, column as usize), cell.get_value().clone().into(), budget)
    };
    match workbook {
        Sheets::Xlsx(workbook) => {
            let mut reader = workbook.worksheet_cells_reader(name).with_context(damaged)?;
            while let Some(cell) = reader.next_cell().with_context(damaged)? {
                put(cell)?;
            }
            drop(reader);
            // The cells are of use even where their links are damaged.
            let links = workbook.hyperlinks_by_sheet_name(name).unwrap_or_default().into_iter();
            sheet.hyperlinks = links.filter_map(|link| Some((link.range.start, link.target?))).collect();
        }
        Sheets::Xlsb(workbook) => {
            let mut reader = workbook.worksheet_cells_reader(name).with_context(damaged)?;
            while let Some(cell) = reader.next_cell().with_context(damaged)? {
                put(cell)?;
            }
        }
        _ => {
            let range = workbook.worksheet_range(name).with_context(damaged)?;
            let (top, left) = range.start().unwrap_or_default();
            for (row, column, value) in range.used_cells() {
                sheet.put((top as usize + row, left as usize + column), value.clone(), budget)?;
            }
        }
    }
    Ok(sheet)
}

/// Reads the first sheet that has the columns, or else the one with the most text, and warns of any other.
pub(crate) fn read(bytes: &[u8], finder: ColumnFinder, max_bytes: u64) -> Result<Table> {
    let (mut found, mut failure) = (Vec::new(), None);
    for sheet in sheets(bytes, max_bytes)? {
        let Sheet { name, cells: rows, .. } = sheet?;
        match finder.find(&rows) {
            Some(layout) => found.push((name, rows, layout)),
            None if rows.is_empty() => {}
            None => failure = failure.or_else(|| Some(finder.not_found(&rows, finder.header(&rows)))),
        }
    }
    found.sort_by_cached_key(|(_, rows, layout)| {
        let texts = data_rows(rows, layout.header).filter_map(|row| rows[row].get(layout.text));
        let length: usize = texts.map(|cell| cell.text().len()).sum();
        std::cmp::Reverse((length > 0, layout.is_named, if layout.is_named { 0 } else { length }))
    });
    let mut found = found.into_iter();
    let (name, rows, layout) =
        found.next().ok_or_else(|| failure.unwrap_or_else(|| anyhow!("The file is empty")))?;
    let warnings =
        found.map(|(other, ..)| format!("Only the sheet {name:?} was read, not {other:?}")).collect();
    Ok(Table { rows, layout, origin: Origin::Worksheet { name }, warnings })
}

/// A formula's error, such as #N/A, is a missing value.
fn cell(value: Data) -> Cell {
    match value {
        Data::String(text) => Cell::Text(text),
        Data::Bool(value) => Cell::Bool(value),
        Data::Float(number) if number.is_finite() => Cell::Number(number),
        Data::Error(_) => Cell::default(),
        Data::DateTime(time) if time.is_datetime() && time.as_f64() >= 0.0 => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            let (day, clock) =
                (format!("{year}-{month:02}-{day:02}"), format!("{hour:02}:{minute:02}:{second:02}"));
            let date = match (hour, minute, second) {
                _ if time.as_f64() < 1.0 => clock,
                (0, 0, 0) => day,
                _ => format!("{day} {clock}"),
            };
            Cell::Date { date }
        }
        _ => number_cell(value.to_string()),
    }
}
