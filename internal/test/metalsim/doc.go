// Package metalsim is a stand-in for Metal on Linux: a C library with the Objective-C entry points,
// which runs Metal libraries on the CPU as package metalrun does.
//
// It is strict. It ends the process at an unknown selector, a wrong signature, an object that is used
// after its release or leaked, an unended encoder, a message outside an autorelease pool, and
// arguments that Apple's reference forbids. It shares no code with the driver, and shows nothing about
// what Apple's own libraries do beyond that reference.
//
// A program that imports the package has the device "metal". The script .ci/metal imports it into any.
package metalsim
