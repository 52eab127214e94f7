"""The kind `simulink`: any Simulink model, which is loaded once and never written to."""

import math
from pathlib import Path

from filelock import FileLock

from simtune.errors import StudyError
from simtune.simulators.matlab import EngineSimulator, check_distinct, check_targets, place, samples
from simtune.study.matlab_settings import Output, SimulinkSettings, Target
from simtune_bridge.names import Step

# Time for Simulink to act on its own limit, before the call is cancelled.
STOPPING_SECONDS = 5.0


class SimulinkSimulator(EngineSimulator[SimulinkSettings]):
    def start(self) -> None:
        self._targets = self._read_targets()
        super().start()

    def load(self) -> None:
        settings = self.settings
        cache = str(self.engine.folder / "cache")
        self.set_up("start_simulink", cache=cache)
        self.prepare()
        if settings.init:  # opening a project, for one, points every engine at the same cache
            self.set_up("start_simulink", cache=cache)
        self.set_up(
            "load_model",
            model=settings.model.stem,
            file=str(self._built(settings.builder) if settings.builder else settings.model),
            targets=self._targets,
            outputs=self._outputs(),
            output=self.context.output or "",
            postprocess=settings.postprocess.stem if settings.postprocess else "",
            settings=self._model_parameters(),
            ends_at=settings.ends_at,
            fast_restart=settings.fast_restart,
            time_limit=self.context.timeout or math.inf,
        )

    def simulate(self, parameters: dict[str, float]) -> object:
        timeout = self.context.timeout
        deadline = timeout and timeout + min(STOPPING_SECONDS, timeout / 2)
        return self.run("run_model", parameters, deadline)

    def _built(self, builder: Path) -> Path:
        """The job's one copy of the model. It appears whole or not at all."""
        model = self.settings.model
        shared = self.context.scratch / "built" / model.name
        shared.parent.mkdir(exist_ok=True)
        with FileLock(shared.parent.with_suffix(".lock")):
            if not shared.exists():
                draft = self.engine.folder / model.name
                self.set_up("build_model", builder=builder.stem, model=model.stem, file=str(draft))
                if not draft.exists():
                    raise StudyError(f"{builder.name} must save the model to the file it is given")
                draft.replace(shared)
        return shared

    def _read_targets(self) -> list[dict[str, object]]:
        check_targets(self.settings.targets, self.context)
        targets: list[dict[str, object]] = []
        places: dict[str, list[Step]] = {}
        for name in self.context.defaults:
            target = self.settings.targets.get(name, Target())
            if target.block and target.parameter:
                places[name] = [f"{target.block}/", target.parameter]
                targets.append({"name": name, "block": target.block, "parameter": target.parameter})
            else:
                steps, workspace = place(name, target.variable), target.workspace or ""
                places[name] = [workspace, *steps]
                numbers = samples(name, self.context)
                targets.append(
                    {"name": name, "steps": steps, "workspace": workspace, "samples": numbers}
                )
        check_distinct(places)
        return targets

    def _outputs(self) -> list[dict[str, object]]:
        outputs, objective = self.settings.outputs, self.context.output
        if outputs and objective and not self.settings.postprocess:
            outputs = {objective: Output(), **outputs}
        return [
            {
                "name": name,
                "signal": output.signal or name,
                "reduce": output.reduce,
                "element": output.element or 0,
                "starts_late": output.starts_late,
            }
            for name, output in outputs.items()
        ]

    def _model_parameters(self) -> dict[str, str]:
        settings = self.settings
        parameters = dict(settings.model_parameters)
        if settings.stop_time is not None:
            parameters["StopTime"] = repr(settings.stop_time)
        if settings.mode is not None:
            parameters["SimulationMode"] = settings.mode
        return parameters
