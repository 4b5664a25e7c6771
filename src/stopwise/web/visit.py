"""One open page: its edits come in over a socket, and screens and answers go back."""

import asyncio
import base64
import logging
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from stopwise import messages
from stopwise.data import reader
from stopwise.errors import StopwiseError
from stopwise.study import design_file
from stopwise.web.draft import Draft
from stopwise.web.form import Form
from stopwise.web.job import DESIGN_FILE, SEARCHES, CommandLine, Desk
from stopwise.web.screen import screen
from stopwise.web.uploads import RELOAD_SECONDS, Uploads
from stopwise.web.worker import Worker, failure

Event = dict[str, Any]


class Visit:
    def __init__(self, socket: WebSocket, uploads: Uploads) -> None:
        self.socket, self.uploads = socket, uploads
        self.draft = Draft()
        self.worker = Worker(self._report)
        self.own = secrets.token_hex(16)
        """The folder of the example's data."""
        self.held: set[str] = set()
        self.asked: object = None
        """What the running task answers."""
        self.task: asyncio.Task[None] | None = None
        self.follow_up: asyncio.Task[None] | None = None
        """Answers the draft once `task` itself has changed it."""
        self.wishes: list[Event] = []
        """Downloads, plots and the like, which wait for the answer."""
        self.wished = asyncio.Event()
        self.size = {"width": 10.0, "dpi": 100}
        self.seen = 0
        """The number of the latest event."""

    async def serve(self) -> None:
        try:
            self._hold(self.own)
            async for event in self.socket.iter_json():
                self.seen = event["number"]
                try:
                    await self._handle(event)
                except Exception as error:
                    logging.getLogger(__name__).exception("Failed on %.200s", event)
                    await self._send("problem", text=failure(error))
        finally:
            if self.task:
                self.task.cancel()
            self.worker.close()
            for token in self.held:
                asyncio.get_running_loop().call_later(RELOAD_SECONDS, self.uploads.release, token)

    async def _send(self, kind: str, **content: object) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):  # `serve` learns of it too, and ends
            await self.socket.send_json({"kind": kind, **content})

    async def _report(self, label: str, share: float) -> None:
        await self._send("progress", label=label, share=share)

    def _hold(self, token: str) -> None:
        if token not in self.held:
            self.uploads.hold(token)
            self.held.add(token)

    # Edits

    async def _handle(self, event: Event) -> None:
        match event["kind"]:
            case "size":
                self.size = {"width": event["width"], "dpi": event["dpi"]}
                self._wish({"kind": "plot"})
            case "download" if event["name"] == DESIGN_FILE:
                await self._save(event)
            case "download" | "adopt":
                self._wish(event)
            case "expect":
                self._hold(event["token"])
                await self._send("expected", token=event["token"])
            case _:
                with suppress(StopwiseError):  # a design file's fault shows on the form
                    await self._edit(event)
                await self._refresh()

    async def _save(self, event: Event) -> None:
        """Send the design file: at once, or after an answer that completes it."""
        form = Form(self.draft)
        try:
            if form.fault:
                raise form.fault
            if form.answer_completes_study:
                return self._wish(event)
            await self._send_file(DESIGN_FILE, design_file.dumps(form.study()).encode())
        except StopwiseError as error:
            await self._send("notice", text=form.relabelled(str(error)))

    async def _edit(self, event: Event) -> None:
        draft = self.draft
        match event["kind"]:
            case "restore":
                self.draft = self._restored(event["draft"])
            case "ask":
                draft.command = event["command"]
            case "set" if event["name"] == "test":
                draft.choose_test(event["text"])
                Form(draft).drop_idle_columns()
            case "set" if event["name"] == "apply_rule":
                draft.apply_rule = event["text"] == "yes"
            case "set":
                draft.set(event["scope"], event["name"], event["text"])
            case "open":
                draft.open({"name": event["name"], "content": event["content"]})
            case "close":
                Form(draft).close()
            case "upload":
                token, names = event["token"], event["names"]
                paths = [self.uploads.path(token, name) for name in names]
                sheets = await asyncio.to_thread(_sheets, paths)
                draft.upload(event["key"], {"token": token, "names": names}, sheets)
            case "forget":
                draft.uploads.pop(draft.upload_key, None)
        if event["kind"] in ("upload", "forget") or event.get("draft", True) is None:  # a new study
            for token in self.held - {self.own, *(x["token"] for x in self.draft.uploads.values())}:
                self.held.remove(token)
                self.uploads.release(token)

    def _restored(self, saved: Event | None) -> Draft:
        """Return the draft that the browser kept, without the files that are gone."""
        try:
            draft = Draft(**saved or {})
            Form(draft)
        except (TypeError, KeyError):  # another version of stopwise made it
            return Draft()
        for family, upload in list(draft.uploads.items()):
            if self.uploads.exist(upload["token"], upload["names"]):
                self._hold(upload["token"])
            else:
                del draft.uploads[family]
        return draft

    async def _refresh(self) -> None:
        """Show the form, and answer it unless that is under way."""
        messages.begin([repr(self.draft)])
        form = Form(self.draft)
        try:
            job: CommandLine | StopwiseError = form.job()
        except StopwiseError as error:
            job = error
        asked = job, form.upload, self.draft.opened
        if changed := asked != self.asked:
            self.asked = asked
            if self.task:
                self.task.cancel()
            if self.worker.busy:
                self.worker.close()
                self.worker = Worker(self._report)
        await self._send("screen", number=self.seen, working=changed, **screen(form))
        if changed:
            self.task = asyncio.create_task(self._answer(form, job))

    # Answers

    def _wish(self, event: Event) -> None:
        if event not in self.wishes:
            self.wishes.append(event)
        self.wished.set()

    async def _answer(self, form: Form, job: CommandLine | StopwiseError) -> None:
        folder = self.uploads.folder(form.upload["token"] if form.upload else self.own)
        answered = False
        try:
            if form.upload:
                await self._preview(form, folder, form.upload["names"])
            if isinstance(job, StopwiseError):
                raise job
            await self._send("answer", **await self.worker.call(Desk.answer, folder, job))
            answered = True
            self._wish({"kind": "plot"})
        except StopwiseError as error:
            culprit = getattr(error, "argument", None)
            culprit = "data" if culprit and culprit == form.file_setting else culprit
            await self._send("problem", text=form.relabelled(str(error)), field=culprit)
        while True:
            while self.wishes:
                try:
                    if answered:
                        await self._grant(self.wishes[0], form)
                    elif self.wishes[0]["kind"] != "plot":
                        await self._send("notice", text="There is no result yet.")
                except StopwiseError as error:
                    await self._send("notice", text=form.relabelled(str(error)))
                del self.wishes[0]
            self.wished.clear()
            await self.wished.wait()

    async def _preview(self, form: Form, folder: Path, names: list[str]) -> None:
        sheets = await asyncio.to_thread(_sheets, [folder / name for name in names])
        found: dict[str, object] = {"names": [], "rows": [], "notes": []}
        with suppress(StopwiseError):  # the job meets the same fault, and reports it
            found = await self.worker.call(Desk.preview, folder, names, form.reading())
        await self._send("preview", sheets=sheets, **found)

    async def _grant(self, wish: Event, form: Form) -> None:
        if wish["kind"] == "plot":
            size = None
            while size != self.size:
                size = self.size
                address = await self.worker.call(Desk.plot, size["width"], int(size["dpi"]))
                await self._send("plot", address=address)
        elif wish["kind"] == "download":
            await self._send_file(wish["name"], await self.worker.call(Desk.download, wish["name"]))
        elif self.draft.command in SEARCHES:
            form.adopt(*await self.worker.call(Desk.found))
            self.follow_up = asyncio.create_task(self._refresh())

    async def _send_file(self, name: str, content: bytes) -> None:
        await self._send("file", name=name, content=base64.b64encode(content).decode())


def _sheets(paths: list[Path]) -> tuple[str, ...]:
    try:
        return reader.sheet_names(paths)
    except StopwiseError:  # reading the file meets the same fault, and reports it
        return ()
