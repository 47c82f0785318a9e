// Package sheet reads and writes spreadsheets: CSV and XLSX.
//
// Both readers turn a file into rows of cells, find the header of each table in them, and write
// the rows beneath it as "column: value" lines. A CSV file whose header is in doubt is refused.
// A workbook says more about its cells, and what is no table in it is kept as text.
package sheet
