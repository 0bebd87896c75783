// The whole public API.
#pragma once

#include "snmf/certify.hpp"
#include "snmf/devices.hpp"
#include "snmf/errors.hpp"
#include "snmf/factorize.hpp"
#include "snmf/files.hpp"
#include "snmf/jobs.hpp"
#include "snmf/matrix.hpp"
#include "snmf/project.hpp"
#include "snmf/sparse.hpp"
#include "snmf/transform.hpp"
#include "snmf/verdict.hpp"
#include "snmf/verify.hpp"
#include "snmf/version.hpp"
