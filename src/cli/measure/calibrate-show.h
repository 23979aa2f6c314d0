#pragma once

/* The result of a calibration, for people and as a report. */

#include "cli/measure/calibrate.h"

void calibration_show(const Calibration *calibration, SolutionId chosen);
void dict_put_calibration(Dict *dict, const Calibration *calibration, SolutionId chosen);
