"""Automatic exposure, for a world whose `Environment.exposure` is not set."""

from collections.abc import Iterable, Mapping

from ecs_gltf.asset.model.cameras_and_lights import Light

DAYLIGHT = 3.0  # the exposed intensity at which a white wall facing the sun is nearly white
# Blender exports a watt as this many lumens; other tools write lights of about 1.
_BLENDER_LUMENS_PER_WATT = 683.0
_BRIGHTEST_PLAIN_LAMP = 8.0


class AutoExposure:
    """An exposure chosen from the first visible lights and kept, so that lights do not dim each other."""

    def __init__(self) -> None:
        self._value = 1.0
        self._by_sun = False
        self._chosen_for: set[int] = set()

    def choose(self, lights: Mapping[int, Light], shown: Iterable[bool]) -> float:
        """Return the exposure, given the lights by entity and whether each is visible.

        The exposure is chosen again only when all the lights that it was chosen for are gone, or when the
        first directional light appears.
        """
        lit = {
            entity: light
            for (entity, light), visible in zip(lights.items(), shown, strict=True)
            if visible and light.intensity
        }
        suns = {entity: light for entity, light in lit.items() if light.type == "directional"}
        if lit and (self._chosen_for.isdisjoint(lights) or (suns and not self._by_sun)):
            self._chosen_for = set(suns or lit)
            self._by_sun = bool(suns)
            brightest = max(light.intensity for light in (suns or lit).values())
            lamp_scale = min(max(brightest / _BRIGHTEST_PLAIN_LAMP, 1), _BLENDER_LUMENS_PER_WATT)
            self._value = DAYLIGHT / max(brightest, 1) if suns else 1 / lamp_scale
        return self._value
