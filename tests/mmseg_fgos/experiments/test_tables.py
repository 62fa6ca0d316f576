import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from fgos import FGOSError, cli
from mmseg_fgos.engine.config.loading import find_config, load_config
from mmseg_fgos.experiments import provenance
from mmseg_fgos.experiments.identity import network_key
from mmseg_fgos.experiments.records import write_record
from mmseg_fgos.experiments.tables import formats
from mmseg_fgos.experiments.tables.bootstrap import resample
from mmseg_fgos.experiments.tables.claims import claims_table, verdict
from mmseg_fgos.experiments.tables.plots import OUTCOMES, colour_outcomes
from mmseg_fgos.experiments.tables.published import CLAIMS
from mmseg_fgos.experiments.tables.scores import csv_rows, profiles_for
from mmseg_fgos.experiments.tables.writing import Tables


@pytest.fixture
def results(tmp_path):
    return tmp_path / "results"


def tables_only(results, *flags):
    places = ["--results", str(results), "--out", str(results.parent / "out")]
    return cli.main(["compare", "--tables-only", *places, *map(str, flags)])


def rows_of(results, against):
    comparison = Tables(results).comparisons[0]
    return {row["model"]: row for row in csv_rows(comparison, {}, comparison.find([against]))}


def test_seeds_give_a_mean_and_a_spread_and_a_copy_counts_once(add_run, results):
    add_run("a", 20, seed=0)
    shutil.copy(add_run("a", 30, seed=1), results / "copy.json")
    row = rows_of(results, "a")["a"]
    assert (row["seeds"], row["Recall"]) == (2, 62.5)
    assert row["Recall_std"] == pytest.approx(np.std([50, 75], ddof=1), abs=1e-3)


def test_protocols_and_test_sets_never_share_a_table(add_run, results):
    add_run("a", 20)
    add_run("b", 20, protocol="q")
    add_run("c", 20, test_key="u")
    found = [
        (each.scoring, [row.label for row in each.rows]) for each in Tables(results).comparisons
    ]
    assert [labels for scoring, labels in found if scoring == "test_256"] == [["a"], ["c"], ["b"]]
    assert [labels for scoring, labels in found if scoring == "val"] == [["a", "c"], ["b"]]


def test_learning_rates_are_rows_and_the_reference_is_the_best_on_validation(add_run, results):
    add_run("a", 20, lr=1e-4)
    add_run("a", 30, lr=1e-3)
    assert rows_of(results, "a")["a@0.0001"]["Recall_delta"] == -25
    assert rows_of(results, "a@0.0001")["a@0.001"]["Recall_delta"] == 25


def test_the_bootstrap_draws_whole_photographs():
    weights = resample(["x", "y", "x", "z"])
    assert np.array_equal(weights[:, 0], weights[:, 2])
    assert (weights[:, [0, 1, 3]].sum(1) == 3).all() and weights[:, 0].std() > 0.5


def test_the_interval_is_paired(add_run, results):
    hard_and_easy = np.array([2, 2, 10, 10, 20, 20, 36, 36])
    add_run("a", hard_and_easy)
    add_run("steady", hard_and_easy + 4)
    add_run("lucky", hard_and_easy + [16, 16, 0, 0, 0, 0, 0, 0])
    rows = rows_of(results, "a")
    assert [rows["steady"][f"Recall_{key}"] for key in ("low", "delta", "high")] == [10, 10, 10]
    assert [rows["lucky"][f"Recall_{key}"] for key in ("low", "delta", "high")] == [0, 10, 30]


def test_one_photograph_gives_no_interval(add_run, results):
    add_run("a", 20, groups="xx")
    add_run("b", 30, groups="xx")
    row = rows_of(results, "a")["b"]
    assert (row["Recall_delta"], row["Recall_low"]) == (25, None)


@pytest.mark.parametrize(
    "gain, reported, expected",
    [
        (2, 2.5, "reproduced"),
        (2, 4, "reproduced, smaller"),
        (0.5, 4, "not reproduced"),
        (0.5, 1, "within noise"),
        (-2, None, "not reproduced"),
        (-0.5, None, "within noise"),
    ],
)
def test_verdicts(gain, reported, expected):
    assert verdict(gain, 1, reported) == expected


def test_claims_weigh_seed_spread_and_compare_like_with_like(add_run, results):
    for name, found in dict(
        no_gate=(38, 39), raster=(10, 11), swapped=(38, 38), snake=(5,)
    ).items():
        for seed, pixels in enumerate(found):
            add_run(name, pixels, seed)
    for seed in (0, 1):
        add_run("hilbert", 5, seed, lr=1e-5)
    rows = {row["Rows"]: row for row in claims_table(Tables(results).comparisons[0]).rows}
    assert rows["no_gate over raster"]["Reported gain"] == "+4.02"
    verdicts = [rows[f"no_gate over {name}"]["Verdict"] for name in ("raster", "swapped", "snake")]
    assert verdicts == ["reproduced", "within noise", "untested"]
    assert rows["no_gate over hilbert"]["Measured gain"] == ""


def test_rows_whose_rates_come_from_one_search_are_alike(add_run, results):
    for seed in (0, 1):
        add_run("no_gate", 38 + seed, seed, lr=1e-2, search="three rates")
        add_run("raster", 10 + seed, seed, lr=1e-3, search="three rates")
    rows = {row["Rows"]: row for row in claims_table(Tables(results).comparisons[0]).rows}
    assert rows["no_gate over raster"]["Verdict"] == "reproduced"


def test_deals_are_averaged_with_their_shared_share(add_run, results):
    for deal, share in enumerate((0.5, 0.7)):
        more = dict(dataset_options={"deal": deal}, shared_test_share=share, steps=9, epochs=None)
        add_run("a", 40, protocol=f"p{deal}", test_key=f"t{deal}", **more)
    ((row,),) = (table.rows for table in dict(Tables(results).sections())["Dealt splits"])
    assert (row["Deals"], row["Shared (%)"], row["mIoU"]) == ("2", "60.00 ± 14.14", "100.00 ± 0.00")


def test_what_a_person_wrote_is_not_overwritten(add_run, results, in_process, tmp_path, capsys):
    add_run("a", 20)
    tex, page = tmp_path / "out" / "tables.tex", tmp_path / "paper.md"
    assert [tables_only(results), tables_only(results)] == [0, 0]

    page.write_text("My draft")
    assert tables_only(results, "--page", page) == 1
    tex.write_text(edited := tex.read_text() + "% mine")
    assert tables_only(results) == 1
    assert capsys.readouterr().err.count("would overwrite") == 2
    assert (page.read_text(), tex.read_text()) == ("My draft", edited)


@pytest.fixture
def stored():
    return Tables(Path(__file__).parents[3] / "results")


def test_the_first_releases_runs_are_in_the_tables(stored):
    tables = [table for _, tables in stored.sections() for table in tables]
    rows = [row for table in tables if "d3827351" in table.caption for row in table.rows]
    assert (rows[0]["Model"], rows[0]["mIoU"]) == ("fgos_deepcrack", "84.25")


def test_wide_latex_tables_are_split_and_lose_no_cell():
    row = {"Model": "a"} | {f"score{n}": f"{n}.00 ± 0.10" for n in range(10, 29)}
    latex = formats.to_latex(formats.Table("t", "c", [row]))
    assert latex.count(r"\begin{tabular}") == latex.count("Model &") == 4
    assert all(latex.count(f"& {n}.00 ") == 1 for n in range(10, 29))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_the_page(stored, in_process, tmp_path):
    stored.against = ["segformer_b0", "fgos_deepcrack"]
    stored.write(tmp_path, tmp_path)
    odd = formats.Table("é‡", "裂 ð 5%", [{"Model": "[a]_b^~\\#" * 5, "Δ": "*<|>"}])
    body = r"\input{tables}" + formats.to_latex(odd)
    paper = r"\documentclass{article}\usepackage{booktabs}\begin{document}%s\end{document}"
    (tmp_path / "paper.tex").write_text(paper.replace("%s", body), encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout and "Float too large" not in done.stdout, done.stdout


def test_every_claim_names_packaged_configs():
    assert all(find_config(name).is_file() for claim in CLAIMS for name in claim[1:])


def test_a_speed_column_comes_from_one_machine(add_run, results):
    for name in "abc":
        add_run(name, 20)
    machines = [("a", "CPU"), ("b", "CPU"), ("a", "GPU"), ("c", "TPU")]
    profiles = [dict(network=network, hardware=hardware) for network, hardware in machines]
    assert profiles_for(Tables(results).comparisons[0], profiles) == dict(
        a=profiles[0], b=profiles[1]
    )


def test_speed_is_measured_once(add_run, results, monkeypatch):
    keys = dict(protocol="p", variant="v", network=network_key(load_config("unet_narrow")))
    add_run("unet_narrow", 20, keys=keys)
    calls = []
    profile = dict(parameters=1, gflops=3.25, latency_ms=41.5, hardware=provenance.hardware())
    monkeypatch.setattr(
        "mmseg_fgos.deploy.benchmark.profile_model", lambda cfg: calls.append(cfg) or profile
    )
    monkeypatch.setattr("mmseg_fgos.experiments.tables.plots.draw_all", lambda *args: None)
    for _ in range(2):
        assert tables_only(results, "--profile") == 0
    assert len(calls) == 1
    assert "| 3.25 | 41.5 |" in (results.parent / "out" / "tables.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(("resumed", "minutes"), [(False, "3"), (True, "at least 3")])
def test_a_resumed_run_makes_the_time_a_lower_bound(add_run, results, tmp_path, resumed, minutes):
    add_run("a", 20)
    add_run("b", 30, time=dict(train_s=120, resumed=resumed))
    assert tables_only(results, "--page", tmp_path / "page.md") == 0
    assert f"| a CPU | abc | 2 | {minutes} |" in (tmp_path / "page.md").read_text(encoding="utf-8")


def test_the_page_and_the_files(add_run, results, tmp_path, capsys):
    add_run("fgos_deepcrack", 20)
    add_run(r"my_$\model$", 30, pretraining="timm/resnet18.a1_in1k")
    speed = dict(network="fgos_deepcrack", gflops=2, latency_ms=10, hardware="a CPU")
    write_record(results / "speed.json", "profile", speed)
    (results / "other.json").write_text("[1]")
    (results / "notes.md").write_text("# Résultats\r\n", encoding="utf-8-sig")
    assert tables_only(results, "--against", "fgos_deepcrack", "--page", tmp_path / "page.md") == 0
    page = (tmp_path / "page.md").read_text(encoding="utf-8")
    measured, reported = page.split("## Published figures")
    assert "\n# Résultats\n" in measured and "| reference |" in measured
    assert "91.29" not in measured and "| FGOS-Net (reported) | DeepCrack | 91.29 |" in reported
    assert "| FGOS-Net (reported) | 6.26 |" in reported
    assert "| fgos_deepcrack (measured) | 1.23 | 2.00 | 100.0 FPS on a CPU |" in reported
    assert "with no run: closing_gate, cross_scan, deeplabv3plus" in reported
    assert "Native mIoU" in measured
    full = (tmp_path / "out" / "tables.md").read_text(encoding="utf-8")
    assert full.count("clIoU") == 1  # at native size only
    assert len(list(tmp_path.glob("out/plots/*-test_256-*.png"))) == 2

    assert tables_only(results, "--against", "nobody") == 1
    assert "no such row" in capsys.readouterr().err


def test_names_stay_text():
    table = formats.Table("t", "5% of x", [{"Model": "=a_b|*<i>&{", "Δ": "1 ± 2", "Empty": ""}])
    assert r"| =a_b\|\*\<i\>\&{ | 1 ± 2 |" + "\n" in formats.to_markdown(table)
    latex = formats.to_latex(table)
    assert r"=a\_b\textbar{}{*}\textless{}i\textgreater{}\&\{ & 1 $\pm$ 2 \\" in latex
    assert latex.isascii() and r"5\% of x" in latex
    text = formats.to_csv([{"model": "=1+1", "delta": -1.5}]).lstrip("\ufeff")
    assert list(csv.reader(io.StringIO(text)))[1] == ["'=1+1", "-1.5"]


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda text: text[:50], "not JSON"),
        (lambda text: json.dumps(json.loads(text) | {"format_version": 2}), "Upgrade"),
        (lambda text: text.replace('"scores"', '"marks"'), "lacks scores"),
    ],
)
def test_a_damaged_or_newer_result_is_named(add_run, results, damage, message):
    path = add_run("a", 20)
    path.write_text(damage(path.read_text()))
    with pytest.raises(FGOSError, match=f"{path.name} .*{message}"):
        Tables(results)


def test_misses_and_false_alarms_have_their_own_colours():
    picture = colour_outcomes(np.array([[1, 0, 1, 1, 0]], bool), np.array([[1, 1, 0, 255, 0]]))
    assert [tuple(pixel) for pixel in picture[0]] == [*OUTCOMES.values(), (0, 0, 0)]
    assert list(OUTCOMES) == ["found", "missed", "false alarm", "ignored"]
