import pytest
from support import refusal, rows

CLEAN = """Method, ExecutionOrder, GlobalWorkSize, WorkGroupSize, Time, Wavefronts
blur__k1_Tahiti1, 1, {  100   60   1}, {  16  4  1}, 3.25, 105.00
blur__k1_Tahiti1, 2, {  100   60   1}, NULL, 3.50, 96.00
"""
QUERY = """
    SELECT name, device, wave_size, global_x, coalesce(grid_x, 0), list(value ORDER BY metric)::VARCHAR
    FROM kernels JOIN counters USING (kernel_id) GROUP BY ALL ORDER BY 6"""
FORMS = {
    "clean": CLEAN,
    "comments": "#ProfilerVersion=5.6\n#EnvVar=HOST=secret\n#ListSeparator=,\n" + CLEAN + "\n\n",
    "semicolons-and-decimal-commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(", ", "\t"),
    "header-twice": CLEAN.replace("\nblur__k1_Tahiti1, 2", "\n" + CLEAN.split("\n")[0] + "\nblur__k1_Tahiti1, 2"),
    "split-sizes": CLEAN.replace("{  100   60   1}", "{100, 60, 1}"),
    "lower-case": CLEAN.replace(CLEAN.split("\n")[0], CLEAN.split("\n")[0].lower()),
    "remarks": CLEAN.replace("\n", ", checked\n"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "trailing-separators": CLEAN.replace("\n", ",\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_clean_result(write, form):
    assert rows(QUERY, write("s.csv", FORMS[form])) == [
        ("blur", "Tahiti", 64, 100, 7, "[3250000.0, 105.0]"),
        ("blur", "Tahiti", 64, 100, 0, "[3500000.0, 96.0]"),
    ]


def test_the_stream_profiler_s_layout_and_its_transfer_rows(write):
    text = "Method,ExecutionOrder,GlobalWorkSize,GroupWorkSize,KernelTime,Wavefront\n"
    text += "BufHostToDevice,1,,,,\nk,2,{256; 1; 1},{64; 1; 1},0.5,4\n"
    path = write("s.csv", text)

    assert rows("SELECT name, grid_x, launch FROM kernels", path) == [("k", 4, 0)]
    assert rows("SELECT verdict FROM check_results WHERE family = 'waves'", path) == [("passed",)]
    assert rows("SELECT line FROM import_notes", path) == [(2,)]


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [((", 3.50, 96.00", ", 3."), "cut short"), (("96.00", "many"), "not a number"), (("NULL", "{x}"), "work size")],
)
def test_a_bad_row_is_named(write, damage, complaint):
    error = refusal(write("s.csv", CLEAN.replace(*damage)))

    assert error.line == 3
    assert complaint in error.message
