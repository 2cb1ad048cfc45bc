"""The exposure that a world has until it is given one."""

from collections.abc import Iterable, Mapping

from ecs_gltf.asset.model.cameras_and_lights import Light

DAYLIGHT = 3.0  # on the screen's scale: a white wall that faces it is nearly white
# Blender exports a watt as this many lumens; other tools write lights of about 1.
_BLENDER = 683.0
_BRIGHTEST_PLAIN_LAMP = 8.0


class AutoExposure:
    """Chosen from the first lights that are shown, and kept, so that no light changes another's effect."""

    def __init__(self) -> None:
        self._value = 1.0
        self._by_sun = False
        self._chosen_for: set[int] = set()

    def choose(self, lights: Mapping[int, Light], shown: Iterable[bool]) -> float:
        """Anew only once all of those lights have gone, or when the first sun comes."""
        lit = {
            e: light for (e, light), on in zip(lights.items(), shown, strict=True) if on and light.intensity
        }
        suns = {entity: light for entity, light in lit.items() if light.type == "directional"}
        if lit and (self._chosen_for.isdisjoint(lights) or (suns and not self._by_sun)):
            self._chosen_for, self._by_sun = set(suns or lit), bool(suns)
            brightest = max(light.intensity for light in (suns or lit).values())
            lamp_scale = min(max(brightest / _BRIGHTEST_PLAIN_LAMP, 1), _BLENDER)
            self._value = DAYLIGHT / max(brightest, 1) if suns else 1 / lamp_scale
        return self._value
