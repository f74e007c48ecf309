# The installation and the Debian package. The program finds share/fringebench relative to itself, so
# the build folder gets links in the same places.
set(share share/fringebench)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${share})
foreach(folder analysis lib/dataflow/graphs examples layouts params peers python)
  get_filename_component(name ${folder} NAME)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/${share}/${name} SYMBOLIC)
  install(DIRECTORY ${folder} DESTINATION ${share} PATTERN __pycache__ EXCLUDE PATTERN "arrays.[cm][pa]p" EXCLUDE)
endforeach()
install(TARGETS fringebench RUNTIME DESTINATION bin)
install(DIRECTORY include/fringe DESTINATION include)
install(DIRECTORY docs DESTINATION share/doc/fringebench)
install(FILES README.md LICENSE DESTINATION share/doc/fringebench)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The fringebench maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "checks and measures radio-astronomy kernels")
set(CPACK_PACKAGE_DESCRIPTION "Gridding, degridding, correlation and prediction against a roofline.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# What dpkg-shlibdeps cannot see: Python, mpirun, and libraries that are loaded at run time.
set(depends "python3 (>= 3.11)" python3-jinja2 python3-markdown-it python3-matplotlib python3-scipy
            python3-tabulate python3-webencodings)
if(FRINGE_MPIRUN)
  list(APPEND depends openmpi-bin)
endif()
if(OPENBLAS_LIBRARY)
  list(APPEND depends libopenblas0)
endif()
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "binutils, graphviz, libpapi-dev, libzydis-dev, valgrind")
# For building plug-ins, and the programs of `plan --emit`.
set(suggests cmake g++ libbenchmark-dev libfftw3-dev libfmt-dev libhdf5-dev libhwloc-dev libicu-dev liblzf-dev libmuparser-dev libpugixml-dev
             libtomlplusplus-dev libxxhash-dev likwid)
list(JOIN suggests ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)
include(CPack)
