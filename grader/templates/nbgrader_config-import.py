try:
    from grader.lms.nbgrader import join as join_assignment2
except Exception as error:  # or nbgrader would go on alone, and run students' code with no sandbox
    why_not_assignment2 = f"assignment2 needs its own package, which cannot be imported: {error}"

    def join_assignment2(config, _):
        """Refuse assignment2, and leave any other assignment as it was."""
        from nbconvert.exporters import HTMLExporter, NotebookExporter
        from nbgrader.converters.base import NbGraderException
        from traitlets.utils.importstring import import_item

        for step in ("Autograde", "GenerateAssignment", "GenerateSolution", "GenerateFeedback"):
            usual = HTMLExporter if step == "GenerateFeedback" else NotebookExporter
            theirs = config[step].get("exporter_class", usual)

            class Refusing(import_item(theirs) if isinstance(theirs, str) else theirs):
                def from_filename(self, filename, resources=None, **options):
                    if resources["nbgrader"]["assignment"] == "assignment2":
                        raise NbGraderException(why_not_assignment2)
                    return super().from_filename(filename, resources, **options)

            config[step].exporter_class = Refusing
