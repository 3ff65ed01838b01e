import socket
import ssl
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from samespan_analysis.server.listener import Listener
from tests.analysis.runs import PRIVATE_ID, SECRET
from tests.analysis.serving import serving


@pytest.fixture
def no_listening(monkeypatch):
    """Should a refusal ever go missing, the test fails instead of opening a port."""
    monkeypatch.setattr(Listener, "open", lambda self: pytest.fail("it went on to listen"))


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=samespan test")
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    (tmp_path / "cert.pem").write_bytes(signed.public_bytes(pem))
    (tmp_path / "key.pem").write_bytes(key.private_bytes(pem, form, serialization.NoEncryption()))
    return tmp_path / "cert.pem", tmp_path / "key.pem"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *((["--host", host], "without TLS") for host in ("0.0.0.0", "::", "192.0.2.1", "0", "host.invalid")),
        (["--host", ""], "not a host name"),
        (["--host", "0.0.0.0", "--behind-tls-proxy"], "--allow-host"),
        (["--allow-host", "*"], "not a host name"),
        (["--allow-host", "https://traces.invalid"], "leave out the scheme"),
        (["--tls-cert", "cert.pem"], "go together"),
        (["--tls-cert", __file__, "--tls-key", __file__], "must be a PEM certificate"),
    ],
)
def test_refusals(samespan, shop, no_listening, arguments, message):
    result = samespan("serve", shop, *arguments)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err


@pytest.mark.parametrize(
    ("tokens", "message"), [(("short", ""), "16 or more"), (("x" * 16,) * 2, "must differ")]
)
def test_weak_tokens_are_refused(samespan, shop, no_listening, monkeypatch, tokens, message):
    monkeypatch.setenv("SAMESPAN_CONTENT_TOKEN", tokens[0])
    monkeypatch.setenv("SAMESPAN_FIGURES_TOKEN", tokens[1])
    assert message in samespan("serve", shop).err


def test_tls_or_a_proxy_lifts_the_refusal(certificate):
    """Making a `Listener` opens no socket."""
    direct = Listener("0.0.0.0", 8443, *certificate, public_hosts=["traces.invalid"])
    proxied = Listener("192.0.2.1", 80, behind_tls_proxy=True, public_hosts=["traces.invalid"])
    assert (direct.url(8443), proxied.url(80)) == ("https://traces.invalid:8443/", "https://traces.invalid/")
    assert "0.0.0.0" not in direct.allowed_hosts


def test_a_port_in_use(samespan, shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = samespan("serve", shop, "--port", taken.getsockname()[1])
    assert result.code == 2
    assert "cannot listen on 127.0.0.1" in result.err


@pytest.mark.tls
def test_tls_a_fixed_token_and_no_content(serve, shop, certificate, monkeypatch):
    monkeypatch.setenv("SAMESPAN_FIGURES_TOKEN", "figures-" * 3)
    monkeypatch.setenv("SAMESPAN_CONTENT_TOKEN", "content-" * 3)
    served = serve(shop, "--no-content", "--tls-cert", certificate[0], "--tls-key", certificate[1])
    base = f"https://127.0.0.1:{served.port}/"
    assert served.urls == {"figures": f"{base}#token={'figures-' * 3}"}
    with httpx.Client(
        base_url=base, verify=ssl.create_default_context(cafile=certificate[0]), trust_env=False
    ) as web:
        answer = web.get(f"api/runs/{PRIVATE_ID}", headers=served.headers("figures"))
        assert answer.json()["run"]["error_type"] == "KeyError"
        assert SECRET not in answer.text
        assert web.get("api/runs", headers={"Authorization": f"Bearer {'content-' * 3}"}).status_code == 401


@pytest.mark.parametrize("disabled", ["", "fastapi"], ids=["instrumentor", "fastapi's own"])
def test_it_exports_nothing_about_its_requests(disabled, shop, cache_dir, tmp_path, monkeypatch):
    """Under `opentelemetry-instrument`, as a container that sets it for every program would start it."""
    launcher, exported = [Path(sys.executable).with_name("opentelemetry-instrument")], tmp_path / "exported"
    for name, value in {
        "OTEL_TRACES_EXPORTER": "samespan_file",
        "OTEL_METRICS_EXPORTER": "none",
        "OTEL_LOGS_EXPORTER": "none",
        "OTEL_BSP_SCHEDULE_DELAY": "10",
        "OTEL_PYTHON_DISABLED_INSTRUMENTATIONS": disabled,
        "SAMESPAN_TRACE_DIR": str(exported),
    }.items():
        monkeypatch.setenv(name, value)
    with serving(cache_dir, shop, launcher=launcher) as served:
        address = f"http://127.0.0.1:{served.port}/api/runs?search={SECRET}"
        assert (
            httpx.get(address, headers=served.headers("content"), trust_env=False, timeout=60).json()["total"]
            == 1
        )
    assert [path.read_text() for path in exported.glob("*.jsonl") if "/api/" in path.read_text()] == []

    # The same launcher does export another program's span.
    program = "from opentelemetry import trace; trace.get_tracer('t').start_span('control').end()"
    subprocess.run([*launcher, sys.executable, "-c", program], check=True)
    assert any("control" in path.read_text() for path in exported.glob("*.jsonl"))
