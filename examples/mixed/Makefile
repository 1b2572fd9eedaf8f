# Knows nothing of diaggen. The physics is an archive, and the C and C++ a shared library.
FC = gfortran
CPPFLAGS = -isystem support -MD
vpath % physics support

build/model: build/model.o build/libphysics.a build/libsupport.so
	$(FC) build/model.o -Lbuild -lphysics -lsupport '-Wl,-rpath,$$ORIGIN' -o $@

build/libphysics.a: build/kinds.o build/radiation.o build/moisture.o
	$(AR) rcs $@ $^

build/libsupport.so: build/settle.o build/mix.o
	$(CXX) -shared $^ -o $@

build/%.o: %.f90 | build
	$(FC) -O2 -Jbuild -c $< -o $@

build/%.o: %.F90 | build
	$(FC) -O2 -Jbuild -c $< -o $@

build/%.o: %.c | build
	$(CC) $(CPPFLAGS) -O2 -fPIC -c $< -o $@

build/%.o: %.cpp | build
	$(CXX) $(CPPFLAGS) -O2 -fPIC -c $< -o $@

build/model.o: build/radiation.o build/moisture.o
build/radiation.o build/moisture.o: build/kinds.o
build/moisture.o: saturation.inc

build:
	mkdir $@

-include $(wildcard build/*.d)
