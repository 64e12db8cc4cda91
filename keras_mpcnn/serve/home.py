"""The page at `/`. It holds nothing of the model, so it needs no API key, and asks for one."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files

from fastapi.responses import HTMLResponse


def home_page() -> HTMLResponse:
    html, script = (
        (files(__package__) / "templates" / name).read_text("utf-8")
        for name in ("home.html", "home.js")
    )
    digest = b64encode(sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
    policy += "connect-src 'self'; img-src data:; frame-ancestors 'none'"
    page = html.replace("<script></script>", f"<script>{script}</script>")
    return HTMLResponse(page, headers={"Content-Security-Policy": policy})
