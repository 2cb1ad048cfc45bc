"""The section of the listener. Each `Sound` is a component, and one-shots are not kept."""

from typing import Any

from ecs_gltf.audio.api import Audio
from ecs_gltf.audio.table import SoundTable
from ecs_gltf.saving.file.reader import Reader
from ecs_gltf.saving.file.writer import Writer
from ecs_gltf.saving.section import Section


class AudioSection(Section):
    name = "audio"
    saves = (SoundTable,)

    def __init__(self, table: SoundTable, audio: Audio) -> None:
        self._table = table
        self._audio = audio

    def write(self, writer: Writer) -> Any:
        return {"listener": self._table.listener}

    def read(self, data: Any, reader: Reader) -> None:
        self._table.listener = None if data["listener"] is None else reader.entity(data["listener"])

    def restored(self, captured: Any) -> None:
        self._audio._mixer.follow_jumps()
