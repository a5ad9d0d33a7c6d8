# SPDX-License-Identifier: MIT
# For find_package(shmemdev): the target shmemdev::shmemdev, and the launcher in shmemdev_OSHRUN.
# All paths follow from where this file really is, so the tree can be moved or linked to.

include(CMakeFindDependencyMacro)
find_dependency(Threads)

get_filename_component(_shmemdev_root "${CMAKE_CURRENT_LIST_FILE}" REALPATH)
get_filename_component(_shmemdev_root "${_shmemdev_root}/../../../.." ABSOLUTE)

if(NOT TARGET shmemdev::shmemdev)
  add_library(shmemdev::shmemdev SHARED IMPORTED)
  set_target_properties(shmemdev::shmemdev PROPERTIES
    IMPORTED_LOCATION "${_shmemdev_root}/lib/libshmemdev.so.1"
    IMPORTED_SONAME libshmemdev.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${_shmemdev_root}/include"
    # Open MPI's shmem.h, beside its mpi.h, gives the constants other values. The option puts ours
    # before those of all imported targets. If theirs still wins, the macro makes it an error.
    INTERFACE_COMPILE_OPTIONS "-I${_shmemdev_root}/include/shmemdev/first"
    INTERFACE_COMPILE_DEFINITIONS OSHMEM_DECLSPEC=name_shmemdev_before_MPI
    INTERFACE_LINK_LIBRARIES Threads::Threads)
endif()

set(shmemdev_OSHRUN "${_shmemdev_root}/bin/oshrun")
unset(_shmemdev_root)
