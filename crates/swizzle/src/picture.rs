//! Draws layouts as SVG: each element in the colour of its bank, with the chunks and the witness.

use std::fmt::Write;

use itertools::Itertools;
use wavegate_gpu::BANK_BYTES;

use crate::{Copier, Layout, Witness};

const WIDTH: u64 = 896;
const MARGIN: u64 = 36;
const ROW_HEIGHT: u64 = 12;
/// How much of a larger tile is drawn.
const SHOWN_ROWS: u64 = 16;
const SHOWN_COLUMNS: u64 = 512;

/// One panel for each layout, under its title, as a copy of that load vector writes it.
pub fn svg(copier: &Copier, panels: &[(&str, &Layout, Option<u64>, Option<&Witness>)]) -> String {
    let banks = u64::from(copier.processor().lds_banks().unwrap_or(32));
    let mut drawing = Drawing {
        body: String::new(),
        top: 0,
        banks,
    };
    for &(title, layout, load_vec, witness) in panels {
        let chunk = witness
            .map(|witness| witness.chunk_size)
            .or(load_vec.and_then(|load_vec| copier.chunk(load_vec)));
        drawing.panel(title, layout, chunk, witness);
    }
    drawing.legend();
    let width = WIDTH + 2 * MARGIN;
    let height = drawing.top;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"sans-serif\" font-size=\"13\">\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}</svg>\n",
        drawing.body
    )
}

struct Drawing {
    body: String,
    /// Where the next part goes.
    top: u64,
    banks: u64,
}

impl Drawing {
    fn add(&mut self, element: std::fmt::Arguments) {
        writeln!(self.body, "{element}").expect("a string takes any text");
    }

    fn line_of_text(&mut self, text: &str, style: &str) {
        self.top += 18;
        let top = self.top;
        self.add(format_args!(
            "<text x=\"{MARGIN}\" y=\"{top}\"{style}>{text}</text>"
        ));
    }

    fn colour(&self, bank: u64) -> String {
        format!(
            "hsl({},70%,{}%)",
            bank * 300 / self.banks,
            if bank.is_multiple_of(2) { 62 } else { 70 }
        )
    }

    fn panel(
        &mut self,
        title: &str,
        layout: &Layout,
        chunk: Option<u64>,
        witness: Option<&Witness>,
    ) {
        let tile = layout.tile();
        let stride = layout.tile().columns();
        let rows = (tile.elements() / stride).min(SHOWN_ROWS);
        let columns = stride.min(SHOWN_COLUMNS);
        let first_row = witness.map_or(0, |witness| witness.plain_offset / stride / rows * rows);
        let chunks = chunk.map_or("no chunks".to_owned(), |chunk| {
            format!("black borders enclose chunks of {chunk}")
        });
        self.top += 8;
        self.line_of_text(
            &format!("{title}: {}", layout.arrangement()),
            " font-weight=\"bold\"",
        );
        self.line_of_text(
            &format!("{tile} tile, {rows} rows of {columns} elements shown; {chunks}"),
            "",
        );
        if let Some(witness) = witness {
            self.line_of_text(&witness.to_string(), " fill=\"#b00020\"");
        }
        let top = self.top + 8;
        let cell = WIDTH as f64 / columns as f64;
        let corner = |plain: u64| {
            (
                MARGIN as f64 + (plain % stride) as f64 * cell,
                top + (plain / stride - first_row) * ROW_HEIGHT,
            )
        };
        let shown = (first_row..first_row + rows)
            .flat_map(|row| (0..columns).map(move |column| row * stride + column));
        let banks = self.banks;
        let bank = |plain: &u64| {
            layout.offset(*plain).saturating_mul(tile.element_bytes()) / u64::from(BANK_BYTES)
                % banks
        };
        for (bank, cells) in shown.clone().into_group_map_by(bank).into_iter().sorted() {
            let path = cells
                .into_iter()
                .map(corner)
                .map(|(x, y)| format!("M{x} {y}h{cell}v{ROW_HEIGHT}h-{cell}z"))
                .join("");
            let colour = self.colour(bank);
            self.add(format_args!(
                "<path fill=\"{colour}\" shape-rendering=\"crispEdges\" d=\"{path}\"/>"
            ));
        }
        for row in (0..rows).step_by(4) {
            let x = MARGIN - 5;
            let y = top + row * ROW_HEIGHT + 10;
            let number = first_row + row;
            self.add(format_args!(
                "<text x=\"{x}\" y=\"{y}\" font-size=\"10\" text-anchor=\"end\">{number}</text>"
            ));
        }
        for start in shown.filter(|plain| chunk.is_some_and(|chunk| plain % chunk == 0)) {
            let size = chunk.unwrap_or(1);
            let (x, y) = corner(start);
            let width = size.min(columns) as f64 * cell;
            let height = (size / stride).clamp(1, rows) * ROW_HEIGHT;
            self.add(format_args!("<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" fill=\"none\" stroke=\"black\"/>"));
        }
        if let Some(witness) = witness.filter(|witness| witness.plain_offset % stride < columns) {
            let (x, y) = corner(witness.plain_offset);
            let moved = (witness.offset as f64 - witness.plain_offset as f64) * cell;
            let from = x + cell / 2.0;
            let y = y + ROW_HEIGHT / 2;
            let to = (from + moved).min((MARGIN + WIDTH) as f64);
            self.add(format_args!(
                "<g stroke=\"#b00020\" stroke-width=\"2.5\" fill=\"white\"><path fill=\"none\" d=\"M{from} {y}H{to}l-9 -5m9 5l-9 5\"/>\
                 <circle cx=\"{from}\" cy=\"{y}\" r=\"5\"/></g>"
            ));
        }
        self.top = top + rows * ROW_HEIGHT;
    }

    fn legend(&mut self) {
        self.top += 8;
        self.line_of_text(
            &format!(
                "An element's colour is its LDS bank, from 0 to {}:",
                self.banks - 1
            ),
            "",
        );
        let top = self.top + 6;
        let width = WIDTH / self.banks;
        for bank in 0..self.banks {
            let x = MARGIN + bank * width;
            let colour = self.colour(bank);
            self.add(format_args!(
                "<rect x=\"{x}\" y=\"{top}\" width=\"{width}\" height=\"{ROW_HEIGHT}\" fill=\"{colour}\"/>"
            ));
        }
        self.top = top + ROW_HEIGHT + 14;
    }
}
