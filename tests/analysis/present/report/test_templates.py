import html

import pytest

from tests.analysis import runs
from tests.analysis.builders import write


@pytest.fixture
def render(samespan, shop, tmp_path):
    def with_template(template, *arguments, output="out.md", source=shop):
        (tmp_path / "mine.j2").write_bytes(template if isinstance(template, bytes) else template.encode())
        result = samespan(
            "report", source, "--template", tmp_path / "mine.j2", "-o", tmp_path / output, *arguments
        )
        return (tmp_path / output).read_text("utf-8") if result.code == 0 else result.err

    return with_template


def test_the_documented_variables_and_filters(render):
    template = (
        "# {{ totals.runs }} *runs*, {{ totals.success_rate | percent }}, "
        "{{ totals.totals.model_calls | count }}\n"
        "{{ comparison.groups | map(attribute='name') | sort | join(' ') }} {{ content }}\n"
        "{% for run in runs %}\n"
        "{{ run.name }} {{ run.status }} {{ run.duration_ms | duration }} {{ run.findings[0].rule }}\n"
        "{% endfor %}\n"
    )
    assert render(template, "--max-runs", 1).splitlines() == [
        "# 33 *runs*, 93.9%, 35",
        "agentscope autogen langchain True",
        "invoke_agent cashier error 90.0 ms root_cause",
    ]


def test_values_are_escaped_for_the_format(render, tmp_path):
    source = write(tmp_path / "t.jsonl", runs.hostile())
    page = render("{{ runs[0].session }}", output="out.html", source=source)
    assert "<" not in page
    assert html.unescape(page).startswith(runs.HOSTILE[:150])
    assert render("{{ runs[0].session }}", source=source).startswith(r"\</script\>")


def test_no_content_binds_a_template(render):
    assert runs.SECRET in render("{{ runs }}")
    assert runs.SECRET not in render("{{ runs }} {{ totals }} {{ comparison }}", "--no-content")


def test_a_byte_order_mark_and_crlf_change_nothing(render):
    assert render("\ufeff总计\r\n{{ totals.runs }}\r\n") == "总计\n33\n"


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("\n{% for %}", "mine.j2, line 2: "),
        ("\n\n{{ nothing }}", "mine.j2, line 3: UndefinedError: 'nothing' is undefined"),
        ("{{ 1 // (totals.runs - 33) }}", "ZeroDivisionError"),
        ("{{ totals.__class__.__name__ }}", "SecurityError"),
        ("总计".encode("gbk"), "is not UTF-8"),
    ],
)
def test_a_broken_template_gets_one_line(render, template, message):
    error = render(template)
    assert message in error
    assert error.count("\n") == 1
