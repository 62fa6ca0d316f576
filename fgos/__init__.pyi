from .detection.detector import Detection as Detection
from .detection.detector import Detector as Detector
from .errors import FGOSError as FGOSError
from .job.results import Inspection as Inspection
from .job.results import Result as Result
from .measurement.crack import Crack as Crack
from .measurement.measurement import measure_mask as measure_mask
from .outputs.job import Job as Job
from .outputs.survey.documents import write_report as write_report
from .pipeline import measure as measure
from .pipeline import predict as predict

__version__: str
