import bz2
import csv
import gzip
import io
import lzma
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from psodbn_cli.config.dataset import DatasetConfig
from psodbn_cli.data import limits
from psodbn_cli.data.schema import Column, Schema
from psodbn_cli.errors import InputError
from psodbn_cli.io import text
from psodbn_cli.io.loading import load_dataset
from psodbn_cli.io.reading import read_chunks, read_table


def as_csv(frame, **options):
    return frame.to_csv(**{"index": False} | options)


def with_line(frame, position, line):
    lines = as_csv(frame).splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]]) + "\n"


def workbook(sheets, below=None, **options):
    stream = io.BytesIO()
    with pd.ExcelWriter(stream, engine="openpyxl") as writer:
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, index=False, **options)
            if below is not None:
                below.to_excel(writer, sheet_name=name, index=False, startrow=len(frame) + 3)
    return stream.getvalue()


def zipped(frame):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("table.csv", as_csv(frame))
    return stream.getvalue()


LEGEND = pd.DataFrame(
    [[1, "width", "mm", "at the\nbase"], [2, "price", "EUR", "with tax"]],
    columns=["No.", "Name", "Unit", "Meaning"],
)
FORMS = {
    "semicolons.csv": lambda f: as_csv(f, sep=";", decimal=","),
    "tabs.tsv": lambda f: as_csv(f, sep="\t"),
    "bars.txt": lambda f: as_csv(f, sep="|"),
    "aligned.txt": lambda f: as_csv(f, sep="\t", quoting=csv.QUOTE_NONNUMERIC).replace("\t", "   "),
    "quoted.csv": lambda f: as_csv(f, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "padded.csv": lambda f: as_csv(f).replace(",", " , "),
    "crlf.csv": lambda f: as_csv(f, lineterminator="\r\n"),
    "cr.csv": lambda f: as_csv(f, lineterminator="\r"),
    "bom.csv": lambda f: as_csv(f).encode("utf-8-sig"),
    "utf16.txt": lambda f: as_csv(f, sep="\t").encode("utf-16"),
    "utf16-le.txt": lambda f: as_csv(f, sep="\t").encode("utf-16-le"),
    "utf16-be.csv": lambda f: as_csv(f).encode("utf-16-be"),
    "legend.csv": lambda f: as_csv(f) + "\n\n" + as_csv(LEGEND.iloc[:, :3]),
    "padded-legend.csv": lambda f: as_csv(f) + ",,,\n" + as_csv(LEGEND),
    "legend.xlsx": lambda f: workbook({"Data": f}, LEGEND),
    "upper.csv": lambda f: as_csv(f.rename(columns=str.upper)),
    "trailing.csv": lambda f: as_csv(f).replace("\n", ",\n"),
    "hint.csv": lambda f: "sep=;\n" + as_csv(f, sep=";"),
    "title.csv": lambda f: "Results of run 4\nExported,2024-01-05\n\n" + as_csv(f),
    "comma-title.csv": lambda f: "Run 4, lab B, site C, 2024\nA, b, c, d, e\n" + as_csv(f),
    "padded-title.csv": lambda f: "Results,,,\n,,,\n" + as_csv(f),
    "two-headers.csv": lambda f: "Size,,Sale,\n" + as_csv(f),
    "units.csv": lambda f: with_line(f, 1, "mm,-,,EUR"),
    "gaps.csv": lambda f: with_line(f, 5, "\n,,,\n  "),
    "appended.csv": lambda f: as_csv(f[:20]) + as_csv(f[20:]),
    "totals.csv": lambda f: as_csv(f) + "Total,5,,9\nSource: our lab,,,\n",
    "counter.csv": lambda f: f.to_csv(),
    "r.csv": lambda f: f.to_csv(index_label=False),
    "thousands.csv": lambda f: as_csv(f.assign(count=f["count"].map("{:,}".format))),
    "minus.csv": lambda f: as_csv(f).replace("-", "−"),
    "packed.csv.gz": lambda f: gzip.compress(as_csv(f).encode()),
    "packed.csv.bz2": lambda f: bz2.compress(as_csv(f).encode()),
    "packed.csv.xz": lambda f: lzma.compress(as_csv(f).encode()),
    "packed.zip": zipped,
    "book.xlsx": lambda f: workbook({"Data": f}),
    "offset.XLSX": lambda f: workbook({"Data": f}, startrow=3, startcol=2),
    "cover.xlsx": lambda f: workbook({"About": pd.DataFrame({"Notes": ["none"]}), "Data": f}),
    "nested.parquet": lambda f: f.assign(photo=b"\xff", tags=[[1]] * len(f)).to_parquet(),
    "table.parquet": lambda f: f.set_axis(f.index[::-1].to_numpy()).to_parquet(),
}
PACKED = {".csv.gz": "packed.csv.gz", ".xlsx": "book.xlsx", ".parquet": "table.parquet"}


@pytest.mark.parametrize("name", FORMS)
def test_a_resaved_table_trains_and_predicts_as_the_clean_one(name, frame, load):
    clean, resaved = load(frame), load(FORMS[name](frame), name)
    assert clean.x[:, 0].tolist() == frame["width"].tolist()
    assert resaved.fingerprint == clean.fingerprint
    (chunk,) = read_chunks(resaved.config.path, clean.schema)
    np.testing.assert_array_equal(clean.schema.matrix(chunk.frame), clean.x)


@settings(derandomize=True, max_examples=50, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(
        st.tuples(
            st.floats(-1e308, 1e308) | st.just(np.nan),
            st.integers(-(10**9), 10**9),
            st.sampled_from(["a", "b, c", 'say "x"', "d;e", "温度", "é|f"]),
        ),
        min_size=1,
        max_size=12,
    ),
    separator=st.sampled_from(",;\t|"),
    suffix=st.sampled_from([".csv", ".csv", ".csv.gz", ".xlsx", ".parquet"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_any_written_table_reads_back_equal(save, rows, separator, suffix, encoding, newline):
    written = pd.DataFrame(rows, columns=["real", "whole", "label"])
    content = as_csv(written, sep=separator, lineterminator=newline).encode(encoding)
    content = FORMS[PACKED[suffix]](written) if suffix in PACKED else content
    levels = tuple(sorted(set(written["label"])))
    columns = Column("real", "numeric"), Column("whole", "numeric")
    schema = Schema((*columns, Column("label", "category", levels)), ("y",))
    expected = [(real, whole, levels.index(label)) for real, whole, label in rows]
    read = schema.matrix(read_table(save(content, f"table{suffix}")).frame)
    np.testing.assert_allclose(read, expected, rtol=1e-15 * (suffix == ".xlsx"))  # its 16 digits


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("gbk", ["温度", "压力", "颜色", "产量"]),
        ("gbk", ["a", "b", "c", "输出"]),
        ("gbk", ["時間", "溫度", "壓力", "y"]),
        ("cp1252", ["Größe", "Länge", "Farbe", "Preis €"]),
        ("cp1252", ["Höhe", "b", "c", "y"]),
        ("cp1252", ["T (°C)", "µm", "c", "y"]),
        ("utf-16-le", ["温度", "压力", "颜色", "产量"]),
        ("utf-16-be", ["温度", "压力", "颜色", "产量"]),
        ("utf-8", ["20°", "5°", "c", "y"]),
        ("utf-8", ["✓", "✗", "c", "y"]),
    ],
)
def test_a_header_in_any_usual_encoding_is_read(encoding, names, frame, save):
    path = save(as_csv(frame.set_axis(names, axis=1)).encode(encoding))
    assert list(read_table(path).frame.columns) == names


def test_a_named_encoding_also_serves_the_file_to_predict(frame, load):
    content = as_csv(frame.rename(columns={"width": "ширина"})).encode("cp1251")
    dataset = load(content, encoding="cp1251")
    assert next(read_chunks(dataset.config.path, dataset.schema)).frame.columns[0] == "ширина"


def test_a_file_without_a_header_loses_no_row(frame, load, save):
    dataset = load(as_csv(frame, header=False), target="column_1")
    assert dataset.y[:, 0].tolist() == frame["width"].tolist()
    without_target = save(as_csv(frame.drop(columns="width"), header=False), "new.csv")
    (chunk,) = read_chunks(without_target, dataset.schema)
    np.testing.assert_array_equal(dataset.schema.matrix(chunk.frame), dataset.x)


@pytest.mark.parametrize("header", ["2018,2019,2020", "0,1,2", "900,950,octane"])
def test_a_header_of_numbers_is_a_header(header, frame, save):
    table = read_table(save(header + "\n" + as_csv(frame.drop(columns="colour"), header=False)))
    assert (list(table.frame.columns), len(table.frame)) == (header.split(","), 40)


def test_a_table_of_text_shows_whether_it_has_a_header(save):
    labels = pd.DataFrame(np.random.default_rng(0).choice(list("pqr"), (30, 3)), columns=[*"abc"])
    for header in (True, False):
        table = read_table(save(as_csv(labels, header=header)))
        assert (table.has_header, len(table.frame)) == (header, 30)


@pytest.mark.parametrize(
    ("text", "width"),
    [
        ("load\n50,1\n49,5\n-3,2\n", 1),
        ("50,12\n49,07\n3,25\n", 1),
        ("50,1\n49\n3,2\n7,5\n", 1),
        ("50,1\n49,0\n3,20\n", 2),
        ("hour,minute\n8,05\n9,30\n7,15\n", 2),
        ("# counts\n50,1\n49,5\n3,2\n", 2),
    ],
)
def test_one_column_with_decimal_commas_is_told_from_two_of_whole_numbers(text, width, save):
    assert read_table(save(text)).frame.shape[1] == width


def test_a_blank_in_a_single_column_stays_a_step_of_the_series(load):
    series = pd.DataFrame({"y": np.sin(np.arange(60)).round(3)}).mask(
        lambda f: f.index.isin([7, 8])[:, None]
    )
    expected = load(as_csv(series, na_rep="NA"), horizon=1).fingerprint
    forms = {
        "pandas.csv": as_csv(series),
        "excel.csv": as_csv(series).replace('""', "") + "\n\n",
        "spaced.csv": as_csv(series).replace("\n", "\n\n"),
        "book.xlsx": workbook({"Data": series}),
    }
    for name, content in forms.items():
        assert load(content, name, horizon=1).fingerprint == expected, name


def test_decimal_commas_among_commas_are_refused(save):
    with pytest.raises(InputError, match="header has 2 names but most rows have 3"):
        read_table(save("a,y\n" + "1,5,2\n1,7,3\n" * 10))


def test_numpy_text_is_read_with_its_commented_header(tmp_path):
    values = np.random.default_rng(0).normal(size=(12, 3))
    np.savetxt(tmp_path / "a.txt", values, header="a b c")
    dataset = load_dataset(DatasetConfig(path=tmp_path / "a.txt", target="c"))
    np.testing.assert_array_equal(dataset.x, values[:, :2])


def test_sheets_hold_training_and_test_rows(frame, load):
    book = workbook({"Test": frame[30:], "Train": frame[:30]})
    dataset = load(book, "book.xlsx", sheet="train", test_sheet="Test")
    assert dataset.given_test.tolist() == [False] * 30 + [True] * 10
    assert dataset.source_rows[29:32].tolist() == [30, 1, 2]
    with pytest.raises(InputError, match=r"no sheet 'Trian'.*'Train'"):
        load(book, "book.xlsx", sheet="Trian")


def test_an_excel_97_workbook_gives_the_table_below_its_title(load):
    rows = np.arange(12)
    clean = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=12), "width": rows**2 / 4})
    clean = clean.assign(颜色=["红", "蓝"] * 6, price=100 - 7 * rows)
    book = Path(__file__).with_name("excel97.xls").read_bytes()
    assert load(book, "book.xls").fingerprint == load(clean).fingerprint


@pytest.mark.parametrize("name", ["legend.csv", "padded-legend.csv", "legend.xlsx"])
def test_a_table_ends_at_the_gap_above_its_legend(name, monkeypatch, frame, load):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 700)
    dataset = load(FORMS[name](frame), name)
    assert len(dataset.x) == 40
    assert any("ends at an empty row" in note and "No. Name" in note for note in dataset.omissions)
    with pytest.raises(InputError, match=r"not a number|cells where"):
        load(FORMS[name](frame), name, footer_rows=0)


@pytest.mark.parametrize(
    "ending", ["\n1,2,red,3\nND,ND,red,4\n", "\nND,2,red,3\n", '\nND,ND,"red\nor, blue",4\n']
)
def test_data_below_a_gap_are_kept(ending, frame, load):
    dataset = load(as_csv(frame) + ending, missing=["ND"])
    assert dataset.y[-1, 0] == float(ending[-2]) and not dataset.omissions


def test_a_far_date_from_spark_keeps_its_year(frame, save):
    ends = np.array(["2020-01-01", "9999-12-31"], "datetime64[us]")
    path = save(
        pd.DataFrame({"end": ends}).to_parquet(use_deprecated_int96_timestamps=True), "a.pq"
    )
    assert read_table(path).frame["end"].dt.year.tolist() == [2020, 9999]


def test_chunks_keep_cells_as_written_and_rows_in_order(monkeypatch, frame, load, save):
    schema = load(frame).schema
    new = pd.concat([frame] * 20).assign(tag=[f"{n:06}" for n in range(800)], remark='a\n"b"')
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 4000)
    chunks = list(read_chunks(save(new, "new.csv"), schema))
    joined = pd.concat(chunk.frame for chunk in chunks)
    assert len(chunks) > 5
    assert joined.index.tolist() == list(range(800))
    assert joined["tag"].tolist() == new["tag"].tolist()
    assert set(joined["remark"]) == {'a\n"b"'}


def test_a_header_alone_gives_one_empty_chunk(frame, load, save):
    schema = load(frame).schema
    (chunk,) = read_chunks(save(frame[:0], "new.csv"), schema)
    assert schema.matrix(chunk.frame).shape == (0, 3)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,2,red,3,4", "line 6 has 5 cells"),
        ("1,2", "line 6 has 2 cells"),
        ('1,2,red,"3', "line 6 opens a quote"),
        ('1,2,"red,3\n1,2,"red,3', "line 6 opens a quote"),
    ],
)
def test_a_broken_row_is_named(line, message, frame, load):
    with pytest.raises(InputError, match=message):
        load(with_line(frame, 5, line))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"a,b\n", "no data rows"),
        ("a.csv", bytes(range(256)), "not text"),
        ("a.csv.gz", gzip.compress(b"a,b\n" + b"1,2\n" * 99)[:-9], "cannot be read"),
        ("a.xlsx", b"a,b\n1,2\n", "cannot be read"),
        ("a.parquet", b"PAR1", "cannot be read"),
        ("a.mat", b"a,b\n1,2\n", "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_gets_a_message_that_names_it(name, content, message, load):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        load(content, name)


@pytest.mark.parametrize("name", ["crlf.csv", "book.xlsx", "table.parquet"])
def test_a_table_past_the_limit_is_refused(name, monkeypatch, frame, load):
    monkeypatch.setattr(limits, "MAX_CELLS", 100)
    with pytest.raises(InputError, match="limit of 100 cells"):
        load(FORMS[name](frame), name)


def test_a_long_file_is_refused_from_its_line_count(monkeypatch, frame, load):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 4000)
    monkeypatch.setattr(limits, "MAX_ROWS", 500)
    broken_early = with_line(pd.concat([frame] * 50), 400, "1,2")
    with pytest.raises(InputError, match="limit of 500 rows"):
        load(broken_early)
    many_lines_in_few_rows = frame.assign(remark="a\n" * 100)
    assert len(load(many_lines_in_few_rows, target="price").x) == 40


def test_a_row_of_several_megabytes_is_read(frame, save):
    frame.loc[39, "colour"] = "red" * 1_000_000
    assert read_table(save(frame)).frame["colour"].equals(frame["colour"].astype("string[pyarrow]"))
